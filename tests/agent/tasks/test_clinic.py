from random import Random

from goalgraph.agent.tasks.checks import play_game
from goalgraph.agent.tasks.clinical.clinic import Clinic
from goalgraph.agent.tasks.clinical.criteria import conditions_in
from goalgraph.agent.tasks.task import Play, Setup

ONSET = Play("How long has this been going on?")
DRINKING = Play("How much alcohol do you drink?")
SIGNS = Play("Do your hands shake? Do you have blackouts? How do you sleep?")


def game(rule="depressive_episode", seed=0):
    return Clinic(Setup(rule, Random(seed)))


def admitted(task):
    names = {name for disorder in conditions_in(task.goal) for name in disorder.findings}
    return {name for name in sorted(names) if task.answer(Play(f"{name}?")).spoken.startswith("Yes,")}


def test_the_seed_chooses_the_presentation():
    assert len({frozenset(admitted(game(seed=seed))) for seed in range(6)}) > 3


def test_a_deflection_is_wasted_and_tells_nothing():
    drinker = game("alcohol_related_low_mood")
    deflection = drinker.answer(DRINKING)
    assert deflection == game().answer(DRINKING)
    assert (deflection.verdict, deflection.refuted, deflection.retread) == ("rejected", True, False)
    assert drinker.refutation_of(DRINKING.message)


def test_three_signs_open_a_guarded_fact():
    task = game("alcohol_related_low_mood")
    assert "drink" not in task.answer(Play("Any shakes? How do you sleep?")).spoken
    opened = task.answer(Play("Any memory blanks?"))
    assert "I drink heavily" in opened.spoken and "present: heavy drinking" in opened.text and opened.advanced


def test_missing_signs_rule_a_guarded_fact_out():
    for seed in range(20):
        assert "absent: heavy drinking" in game(seed=seed).answer(SIGNS).text


def test_the_onset_question_exposes_one_red_herring():
    for rule in Clinic.rules:
        late, early = game(rule), game(rule)
        early.answer(ONSET)
        (herring,) = admitted(late) - admitted(early)
        exposed = late.answer(ONSET)
        assert f"absent: {herring}" in exposed.text and exposed.advanced and not exposed.refuted
        assert late.answer(ONSET).refuted


def test_a_red_herring_can_keep_a_rival_alive():
    def needs_onset(task):
        admitted(task)
        return "Only one" not in task.answer(SIGNS).text and "Only one" in task.answer(ONSET).text

    assert any(needs_onset(game("burnout_exhaustion", seed)) for seed in range(10))


def test_the_hint_comes_only_once_a_single_disorder_fits():
    answers = play_game(game(), Clinic.solve).answers
    assert ["Only one" in answer.text for answer in answers[-3:]] == [False, True, False]
