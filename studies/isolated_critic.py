"""Does an isolated critic beat a builder alone, at an equal budget of dispatches, on work that code can check?

THIS STUDY RUNS CODE THAT A MODEL WROTE, as you and with no sandbox. It starts only with allow_commands=on.

Existing data: two exploratory pilots on other seeds. The first, on six of the problems, was used to settle the prompts.
In the second, on all 24, the arms did alike (13 solved with the critic, 14 without) and the critic passed all it saw.

Task: 24 small Python functions, model-written for this study. Each has one example, which both arms can try, and three
hidden cases, mostly at the edges of what the task asks, which neither arm ever sees.

Conditions: SmolLM2-360M-Instruct plays every role. In arm "alone", a builder writes the function and a check tries the
example. If that fails, the builder writes it afresh, given what the check printed. Arm "critic" is the same, but a
solution that passes the example goes to a critic, on a fresh edge with only the task and the solution. If the critic
fails it, the builder writes it afresh, given the findings. Each arm may make six dispatches, the check's and the
critic's included, so a review is paid for in attempts. An arm that finishes early leaves the rest unspent. Tokens are
reported, and are not held equal.

Outcome: solved, which is whether the solution that a session ends with, however it ends, passes the example and every
hidden case.

Hypothesis: more problems are solved with the critic (solved, paired sign-flip test over problems, two-sided).

Tripwires: no session makes more than six dispatches. In each arm, some solution passes its example in at least a
quarter of the sessions, or the critic would have had nothing to judge. Automatically: the critic was dispatched, and at
least half of its replies were usable.

Exclusions: none. Sample size: each arm meets each problem three times, and a problem's repeats are averaged, so the
test counts 24 problems. That can detect only a large effect. The result speaks of this model and of such problems.
"""

import tomllib
from pathlib import Path

from goalgraph import SignFlip, Study, Tripwire
from goalgraph.workflow import play_workflow

HERE = Path(__file__).with_suffix("")

# It catches SystemExit too, or a solution that exits early would pass.
CHECK = """\
import re, sys

failed, solution = False, {"__name__": "solution"}
for case in (line for name in sys.argv[1:] for line in open(name, encoding="utf-8").read().splitlines()):
    call, comparison, wanted = re.fullmatch(r"(.*) (==|is) (.*)", case).groups()
    try:
        exec(compile(open("solution.py", encoding="utf-8").read(), "solution.py", "exec"), solution)
        got = eval(call, solution)
        fault = None if eval(f"got {comparison} {wanted}") else f"returned {got!r}"
    except BaseException as error:
        fault = f"raised {type(error).__name__}: {error}"
    if fault:
        failed = True
        print(f"{call} should return {wanted}, but it {fault}")
sys.exit(failed)
"""

items = [
    {
        "files": {
            "TASK.md": f"Write {each['function']}, which {each['asks']}.\nExample: {each['example']}\n",
            "example.txt": each["example"],
            "check.py": CHECK,
        },
        # A solution can write files when it is run, so the check and the example are laid down again.
        "hidden_files": {"cases.txt": "\n".join([each["example"], *each["hidden"]]), "check.py": CHECK},
    }
    for each in tomllib.loads((HERE / "problems.toml").read_text(encoding="utf-8"))["problem"]
]

study = Study(
    subject=play_workflow,
    items=items,
    base={
        "model": "smollm2-360m",
        "actor.max_tokens": 200,
        "final_check": "python check.py cases.txt",
        "command_seconds": 10,
        "calls_per_dispatch": 1,
        "evidence_chars": 3000,
        "findings_chars": 300,
    },
    arms={"alone": {"workflow": HERE / "alone.grooph.json"}, "critic": {"workflow": HERE / "critic.grooph.json"}},
    replicates=3,
    seed=1,
    hypotheses=[SignFlip("solved", higher="critic", lower="alone")],
    tripwires=[Tripwire("dispatches <= 6"), Tripwire("node == 'example' and result == 'pass'", at_least=0.25)],
)
