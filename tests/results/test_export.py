"""`goalgraph export` and `goalgraph.load` give rows without their report."""

import warnings

import pytest

import goalgraph
from support.lab import ASKS_THREE_TIMES

DEAD_ARM = ASKS_THREE_TIMES.replace("replicates=2", 'replicates=2, tripwires=[Tripwire("draw > 1", arm="b")]')


@pytest.mark.parametrize(
    ("study", "words", "warning"),
    [
        (DEAD_ARM, [], "Tripped: draw > 1 on arm b."),
        (DEAD_ARM, ["runner=serial", "runner.max_calls=6"], "Tripped so far: draw > 1 on arm b."),
        (ASKS_THREE_TIMES.replace("session.config.prompt", "'A'"), [], "Tripped: prompt on arm a; prompt on arm b."),
    ],
    ids=["declared", "unfinished", "automatic"],
)
def test_the_rows_of_a_dead_arm_come_with_a_warning(lab, study, words, warning):
    lab.study(study)
    lab.run(*words, expect=1 if words else 3)
    result = lab.command("export", "trial")
    assert (result.status, len(result.out.splitlines())) == (0, 5)
    assert warning in result.err
    with pytest.warns(UserWarning, match=warning):
        goalgraph.load("trial")


def test_a_sound_run_is_not_warned_of_and_one_without_turns_has_their_header(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.command("register", "trial")
    [header] = lab.command("export", "trial", "--turns").out.splitlines()
    with pytest.warns(UserWarning, match="unfinished"):
        assert ",".join(goalgraph.load("trial").turns.columns) == header
    lab.run()
    result = lab.command("export", "trial", "--turns")
    assert (result.out.startswith(f"{header},answer,"), header.endswith(",turn"), result.err.count("\n")) == (
        True,
        True,
        1,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        goalgraph.load("trial")


def test_load_refuses_with_a_public_error(lab):
    with pytest.raises(goalgraph.BadInputError, match="holds no run of 'trial'"):
        goalgraph.load("trial")
