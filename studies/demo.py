"""Does the aim scaffold stop a small model from looping?

Existing data: exploratory pilots on other seeds, used to settle the prompts and to fit the run into five minutes.

Conditions: SmolLM2-360M-Instruct plays the constraints task at two rules, and is not asked to state them. Arm "off" has
no scaffold. Arm "full" sets itself aims, is judged each turn by the same model, and is reminded of the aims that it
ruled out. Persistence and patience are short, so that aims end within a session. Solving does not end a session, so
both arms have the same chance to loop.

Hypotheses: with the scaffold, fewer moves are near-duplicates of earlier ones (near_dup_rate, Mann-Whitney), and more
sessions are solved (solved, Fisher).

Tripwires: "off" never has an aim or recalls anything. Every session of "full" has aims and a usable judge, and at
least half of them recall something.

Exclusions: none. Sample size: six sessions of eight turns an arm, set by the time limit. That can detect only a very
large effect, so this study shows the method and settles little.
"""

from goalgraph import Fisher, MannWhitney, Study, Tripwire

study = Study(
    base={
        "model": "smollm2-360m",
        "task": "easy",
        "max_turns": 8,
        "stop_on_solve": False,
        "persistence": 2,
        "patience": 3,
    },
    arms={"off": {"arm": "off"}, "full": {"arm": "full"}},
    replicates=6,
    seed=1,
    hypotheses=[MannWhitney("near_dup_rate", higher="off", lower="full"), Fisher("solved", higher="full", lower="off")],
    tripwires=[
        Tripwire("turns_with_aim == 0 and recall_chars == 0", arm="off"),
        Tripwire("turns_with_aim > 0 and judge_usable_rate >= 0.75", arm="full"),
        Tripwire("recall_chars > 0", arm="full", at_least=0.5),
    ],
)
