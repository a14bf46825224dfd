"""Does a short context window make a small model repeat itself?

This docstring is the pre-registration. It is frozen with the design below, before the first model call.

Existing data: none.

Conditions: a model writes sentences to meet two hidden rules, for six turns, with no scaffold. Arm "short" sees only
the keeper's last message, and arm "whole" the whole conversation.

Hypothesis: "short" has the higher share of moves that nearly repeat an earlier one (near_dup_rate, Mann-Whitney).

Exclusions: none. Sample size: six sessions an arm, to keep a first run short. That finds only a huge effect.
"""

from goalgraph import MannWhitney, Study, Tripwire

study = Study(
    # What all arms share. `task` and `arm` pick files from conf/, and the rest are single settings.
    base={"task": "easy", "arm": "off", "max_turns": 6, "stop_on_solve": False},
    # What each arm changes. Change one thing, so that a difference has one explanation.
    arms={"short": {"context_window": 1}, "whole": {"context_window": 0}},
    # Sessions an arm. `goalgraph plan first` says what effect that many can find.
    replicates=6,
    # Decides every task instance and every sampling seed.
    seed=1,
    # What you predict. Any outcome in `goalgraph export first` can be tested.
    hypotheses=[MannWhitney("near_dup_rate", higher="short", lower="whole")],
    # What must hold for an arm to count. Whether the window really hid anything is checked for you.
    tripwires=[Tripwire("proposals >= 3", at_least=0.8)],
)
