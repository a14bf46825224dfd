"""Does a team get more answers right when its lead may amend the workflow as it runs?

It starts only with allow_commands=on, for the grep that marks each answer. No code that a model wrote is run.

Existing data: a few trial sessions with SmolLM2-135M-Instruct, whose lead never made an amendment.

Task: 24 products of two numbers.

Conditions: one workflow, in which a lead gives advice, a solver answers, and a critic may send the answer back twice.
The lead is heard after every dispatch. In arm "adaptive" it may amend the workflow, though never its brakes. In arm
"fixed" it may only ask a person, who always says to continue. Tokens are reported, and are not held equal.

Outcome: solved, which is whether the last line of the answer that a session ends with has the product.

Hypothesis: more products are solved under adaptive (solved, McNemar's test, two-sided).

Tripwires, all automatic: some adaptive session has an amendment, and no fixed one has.

Exclusions: none. Sample size: 24 pairs, which can detect only a large effect.
"""

from pathlib import Path

from goalgraph import McNemar, Study
from goalgraph.workflow import play_workflow

study = Study(
    subject=play_workflow,
    items=[
        {"files": {"TASK.md": f"What is {a} times {b}?"}, "hidden_files": {"key.txt": f"{a * b}\n"}}
        for a, b in zip(range(13, 85, 3), range(97, 49, -2), strict=True)
    ],
    base={
        "workflow": Path(__file__).with_suffix("") / "led.grooph.json",
        "answers": {"lead": "continue"},
        "final_check": "tail -n 1 answer.txt | grep -qwf key.txt",
        "calls_per_dispatch": 1,
        "findings_chars": 300,
        "max_steps": 12,
    },
    arms={"adaptive": {"adaptation": "adaptive"}, "fixed": {"adaptation": "fixed"}},
    seed=1,
    hypotheses=[McNemar("solved", higher="adaptive", lower="fixed")],
)
