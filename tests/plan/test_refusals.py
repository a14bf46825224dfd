"""Bad input ends with status 2 and a message that names the fix, before anything is spent or frozen."""

import pytest

from support.lab import ASKS_THREE_TIMES

ARMS = 'arms={"off": {"arm": "off"}, "full": {"arm": "full"}}'


def assert_refused(lab, server, result, *phrases):
    assert result.status == 2, result.err
    for phrase in phrases:
        assert phrase in result.err
    assert "Traceback" not in result.err
    assert not server.requests
    assert not (lab.path / "mlruns").exists()


@pytest.mark.parametrize(
    ("override", "phrase"),
    [
        ("max_trns=3", "Did you mean 'max_turns'?"),
        ("max_turns=many", "takes a number"),
        ("max_turns=2.5", "max_turns cannot be 2.5"),
        ("max_turns=0", "greater than or equal to 1"),
        ("stop_on_solve=perhaps", "takes on or off"),
        ("task=constrants", "Did you mean 'constraints'?"),
        ("keeper_rule=two_constraint", "Did you mean 'two_constraints'?"),
        ("actor.temprature=1", "Did you mean 'temperature'?"),
        ("actr.model=openai/x", "actor"),
        ("judge.model=gpt-4o", "PROVIDER/NAME"),
        ("judge.model=antropic/claude", "Did you mean 'anthropic'?"),
        ("judge.model=anthropic/claude-sonnet-4-5", "ANTHROPIC_API_KEY"),
        ("judge.model=scripted/ecco", "Did you mean 'echo'?"),
        ("actor.api_key_env=NO_SUCH_VARIABLE", "export NO_SUCH_VARIABLE="),
        ("temperature=1", "actor.temperature"),
        ("model=openai/gpt-4o", "actor.model=openai/gpt-4o"),
        ("runner.concurrency=0", "runner.concurrency"),
        ("runner.concurency=2", "Did you mean 'concurrency'?"),
        ("aim_system=on", "Arm 'off' sets 'aim_system'"),
        ("arm=aims", "would undo the comparison"),
        ("patience=1", "below persistence"),
        ("replicates=0", "replicates must be 1 or more"),
        ("replicates=9999999", "the most is 1,000,000"),
        ("store=${oc.env:HOME}", "could put a key on record"),
        ("store=conf/config.yaml", "Cannot write to the store"),
        ("max_turns", "Write KEY=VALUE"),
        ("--max_turns=3", "KEY=VALUE"),
        ("--name=../up", "names a folder"),
    ],
)
def test_a_bad_override(lab, server, override, phrase):
    lab.study(f"study = Study({ARMS})")
    assert_refused(lab, server, lab.command("run", "trial", *server.overrides, override), phrase)


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ('arms={"a": {"arm": "ful"}}', "Did you mean 'full'?"),
        ('arms={"a": {"aim_sytem": False}}', "Arm 'a': There is no setting 'aim_sytem'. Did you mean 'aim_system'?"),
        ('arms={"a": {"graph_memory_mode": "grahp"}}', "Did you mean 'graph'?"),
        ('arms={"a": {"runner.concurrency": 2}}', "Move it to base"),
        ('arms={"a": {"seed": 2}}', "Study(seed=...)"),
        ("arms={}", "arms must map"),
        (f"{ARMS}, replicate=3", "line 6: TypeError"),
        (f'{ARMS}, hypotheses=[Fisher("solvd", higher="full", lower="off")]', "Did you mean 'solved'?"),
        (f'{ARMS}, hypotheses=[Fisher("solved", higher="ful", lower="off")]', "Did you mean 'full'?"),
        (f'{ARMS}, hypotheses=[Fisher("solved", higher="off", lower="off")]', "with itself"),
        (f'{ARMS}, hypotheses=[Fisher("retreads", higher="full", lower="off")]', "Use MannWhitney"),
        (f'{ARMS}, tripwires=[Tripwire("recal_chars > 0")]', "Did you mean 'recall_chars'?"),
        (f'{ARMS}, tripwires=[Tripwire("recall_chars > 0", arm="graph")]', "names arm 'graph'"),
        (f'{ARMS}, tripwires=[Tripwire("recall_chars > 0", at_least=0)]', "can never trip"),
        (f'{ARMS}, tripwires=[Tripwire("recall_chars > 0", at_least=25)]', "from 0 to 1"),
        (f"{ARMS}, items=[object()]", "cannot be recorded"),
        ('subject=print, arms={"a": {"prompt": "x"}, "b": {"promt": "y"}}', "Check its spelling"),
        ('subject=print, arms={"a": {"temperature": 0}, "b": {"temperature": 1}}', "actor.temperature"),
        ('subject=print, base={"jugde.model": "scripted/echo"}, arms={"a": {}}', "Did you mean 'judge'?"),
    ],
)
def test_a_bad_study(lab, server, arguments, phrase):
    lab.study(f"study = Study({arguments})")
    assert_refused(lab, server, lab.command("run", "trial", *server.overrides), phrase)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (f"from goalgraph import Study\nstudy = Study({ARMS})", "has no docstring"),
        (f'"""  """\nfrom goalgraph import Study\nstudy = Study({ARMS})', "has no docstring"),
        ('"""Why?"""\n', "defines no study"),
        ('"""Why?"""\nstudy = (\n', "line 2"),
        ('"""Why?"""\n\nimport no_such_module\n', "line 3: ModuleNotFoundError"),
    ],
)
def test_a_bad_file(lab, server, text, phrase):
    lab.write("bad.py", text)
    assert_refused(lab, server, lab.command("run", "bad.py", *server.overrides), phrase)


def test_a_mistyped_study(lab, server):
    assert_refused(lab, server, lab.command("run", "dmeo"), "Did you mean 'demo'?")


def test_a_missing_key(lab, server):
    assert_refused(lab, server, lab.command("run", "demo", "actor.model=openai/gpt-4o"), "OPENAI_API_KEY")


def test_a_parameter_that_the_provider_lacks(lab, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    result = lab.command(
        "run",
        "demo",
        "actor.model=openai/o3",
        "actor.temperature=0.7",
        f"actor.api_base={server.url}",
        "actor.client=litellm",
    )
    assert_refused(lab, server, result, "does not take temperature")


@pytest.mark.parametrize(
    "override",
    [
        "actor.api_key=sk-canary",
        "api_key=sk-canary",
        "actor.api_key_env=sk-canary",
        "judge.api_base=http://me:sk-canary@127.0.0.1/v1",
    ],
)
def test_a_key_in_the_settings_is_refused_and_not_repeated(lab, server, override):
    result = lab.command("run", "demo", *server.overrides, override)
    assert_refused(lab, server, result)
    assert "sk-canary" not in result.err


def test_a_mistyped_override_of_an_own_setting(lab, server):
    lab.study(ASKS_THREE_TIMES.replace("replicates=2", 'base={"tries": 2}'))
    assert_refused(lab, server, lab.command("run", "trial", *server.overrides, "trys=3"), "Did you mean 'tries'?")


def test_a_mistyped_metric_of_a_subject_that_declares_its_outcomes(lab, server):
    declared = ASKS_THREE_TIMES.replace("def play", '@declare(outcomes={"length": int})\ndef play')
    lab.study(declared.replace('MannWhitney("length"', 'MannWhitney("lenght"'))
    assert_refused(lab, server, lab.command("run", "trial", *server.overrides), "Did you mean 'length'?")


@pytest.mark.parametrize(
    ("yaml", "phrase"),
    [
        ("max_turns: ${oc.env:HOME}", "could put a key on record"),
        ("max_turns: ${${order_salt}:HOME}", "could put a key on record"),
        ("max_turns: ${nothing}", "Cannot fill in 'max_turns'"),
        ("max_turns: [1,\n", "Cannot read conf/arm/mine.yaml"),
        ("- a list", "Cannot read conf/arm/mine.yaml"),
    ],
)
def test_a_bad_file_in_conf(lab, server, yaml, phrase):
    lab.write("conf/arm/mine.yaml", yaml)
    lab.study('study = Study(arms={"a": {"arm": "mine"}})')
    assert_refused(lab, server, lab.command("run", "trial", *server.overrides), phrase)
