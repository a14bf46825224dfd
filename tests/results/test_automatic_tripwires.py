"""Each automatic tripwire: a dead arm ends with status 3, and its healthy twin with 0."""

import json

import pytest

from goalgraph.results.truncation import find_truncated
from goalgraph.store.calls import PromptSize
from support.cast import BAD, GOOD, TOPICS, review, role_of
from support.lab import ASKS_THREE_TIMES, CONVERSES, REPO
from support.server import Raw, completion, seeded_reply

DONOR = str(sorted((REPO / "examples" / "graphs").glob("*.graphml"))[0])
QUICK_NOGO = {"persistence": 1, "patience": 1}


def agent(server, **replies):
    replies = {
        "actor": {"sentence": BAD},
        "judge": review(),
        "planner": {"aim": TOPICS[0]},
        "fork": {"choice": 1},
    } | replies
    server.respond = lambda body: json.dumps(replies[role_of(body)])


def tripped(lab, *words, name):
    """Run, and return the automatic tripwires that tripped. The exit status must agree with them."""
    result = lab.command("run", "trial", "--json", "--name", name, *words)
    found = {(each["name"], each["arm"]) for each in result.json["tripwires"] if each["tripped"]}
    assert (result.status, result.json["status"]) == ((3, "invalid") if found else (0, "complete")), result.err
    return found


def compare(lab, treated, base=None, control=None, more=""):
    arms = {"treated": treated, "control": control or {}}
    hypothesis = 'MannWhitney("retreads", higher="control", lower="treated")'
    lab.study(
        f"study = Study(base={ ({'max_turns': 3} | (base or {})) }, arms={arms}, hypotheses=[{hypothesis}], {more})"
    )


@pytest.mark.parametrize(
    ("treated", "control", "dead", "healthy"),
    [
        ({"graph_memory_mode": "description"}, {"graph_memory_mode": "none"}, {}, QUICK_NOGO),
        ({"context_window": 6}, {"context_window": 0}, {}, {"max_turns": 5}),
        ({"context_window": 6}, {"context_window": 50}, {}, {"max_turns": 5}),
        ({"move_guard": True}, {}, {"max_turns": 1}, {}),
        ({"donor_graph": DONOR}, {}, {"aim_system": False}, {}),
        ({"graph_recall_k": 1}, {"graph_recall_k": 2}, QUICK_NOGO, QUICK_NOGO | {"donor_graph": DONOR}),
        ({"graph_recall_chars": 100}, {"graph_recall_chars": 999}, {}, QUICK_NOGO),
        ({"donor_graph": DONOR}, {}, {"graph_memory_mode": "none"}, {}),
        (
            {"candidate_ranking": "grooved"},
            {},
            {"donor_graph": DONOR},
            {"donor_graph": DONOR, "aim_fork_mode": "judgement"},
        ),
        ({"patience": 4}, {"patience": 9}, {}, {"max_turns": 7}),
        ({"judge_suggestions": True}, {"judge_suggestions": False}, {"aim_system": False}, {}),
    ],
)
def test_a_setting_of_the_agent_that_was_never_delivered(lab, server, treated, control, dead, healthy):
    agent(server)
    compare(lab, treated, dead, control)
    assert tripped(lab, *server.overrides, name="dead") == {(next(iter(treated)), "treated")}
    compare(lab, treated, healthy, control)
    assert not tripped(lab, *server.overrides, name="healthy")


def test_a_fork_that_always_falls_through(lab, server):
    compare(lab, {"aim_fork_mode": "judgement"}, {"donor_graph": DONOR})
    agent(server, fork="No idea.")
    assert tripped(lab, *server.overrides, name="dead") == {("aim_fork_mode", "treated")}
    agent(server)
    assert not tripped(lab, *server.overrides, name="healthy")


def test_an_arm_without_the_scaffold_owes_no_recall(lab, server):
    agent(server)
    compare(lab, {"aim_system": False}, control={"graph_memory_mode": "none"})
    assert not tripped(lab, *server.overrides, name="main")


def test_uptake_is_reported_and_never_required(lab, server):
    agent(server, actor={"sentence": GOOD[0]})
    compare(lab, {"donor_graph": DONOR}, {"route_min_score": 1})
    [uptake] = [each for each in lab.run(*server.overrides).json["tripwires"] if each.get("note") == "uptake"]
    assert (uptake["share"], uptake["state"]) == (0, "reported")


TRACED = """
def traces(mine, other):
    return [Trace("boost", "boosted", "some" if mine.boost else "none")]

@declare(outcomes={"boosted": bool}, traces=traces)
def play(session):
    return {"boosted": bool(%s)}
study = Study(subject=play, arms={"on": {"boost": True}, "off": {"boost": False}}, replicates=4)
"""


def test_a_mechanism_that_is_off_must_leave_no_trace(lab):
    lab.study(TRACED % "session.config.boost or session.replicate == 3")
    assert tripped(lab, name="leaky") == {("boost", "off")}
    lab.study(TRACED % "session.config.boost")
    assert not tripped(lab, name="healthy")


def test_a_weak_trace_is_reported_with_its_share(lab):
    lab.study(TRACED % "session.config.boost and session.replicate == 0")
    [weak] = [each for each in lab.run().json["tripwires"] if each["arm"] == "on"]
    assert (weak["state"], weak["share"], weak["tripped"]) == ("weak", 0.25, False)


@pytest.mark.parametrize(
    ("reading", "alive"),
    [
        ("'A'", False),
        ("'prompt' in session.config", False),
        ("session.config.prompt", True),
        ("session.config['prompt']", True),
        ("vars(session.config)", True),
        ("session.arm == 'a' and session.config.prompt", True),
        ("session.step('s', lambda: session.config.prompt)", True),
    ],
)
def test_a_setting_that_no_session_ever_read(lab, reading, alive):
    lab.study(ASKS_THREE_TIMES.replace("session.config.prompt", reading))
    assert tripped(lab, name="main") == (set() if alive else {("prompt", "a"), ("prompt", "b")})


def test_a_model_that_differs_but_is_never_called(lab):
    def study(role):
        arms = {"a": {f"{role}.model": "scripted/echo"}, "b": {f"{role}.model": "scripted/constant"}}
        lab.study(
            ASKS_THREE_TIMES.replace(
                'arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}}', f'base={{"prompt": "A"}}, arms={arms}'
            )
        )

    study("judge")
    assert tripped(lab, name="dead") == {("judge.model", "a"), ("judge.model", "b")}
    study("actor")
    assert not tripped(lab, name="healthy")


def test_identical_arms_trip_unless_waived_beforehand_or_told_apart_by_name(lab):
    same = ASKS_THREE_TIMES.replace('"B"', '"A"')
    lab.study(same)
    assert tripped(lab, name="dead") == {("identical_arms", "a"), ("identical_arms", "b")}
    lab.study(same.replace("{turn}", "{session.arm}"))
    assert not tripped(lab, name="named")
    lab.study(same.replace("replicates=2", 'waive={"identical_arms": "An A/A study."}'))
    assert not tripped(lab, name="waived")
    assert "An A/A study." in (lab.folder(name="waived") / "report.html").read_text()
    lab.study(same.replace("replicates=2", 'waive={"identical": "Why not."}'))
    assert "Did you mean 'identical_arms'?" in lab.run("--name", "slip", expect=2).err


def test_unusable_judge_replies(lab, server):
    compare(lab, {"aim_system": True}, control={"aim_system": False})
    agent(server, judge="Great move!")
    assert tripped(lab, *server.overrides, name="dead") == {("judge_replies", "treated")}
    agent(server)
    assert not tripped(lab, *server.overrides, name="healthy")


def test_unusable_replies_of_an_own_subjects_judge(lab, server):
    lab.study(ASKS_THREE_TIMES.replace('"actor"', '"judge"').replace("}])", '}], schema={"type": "object"})'))
    server.respond = lambda body: "{}" if body["messages"][0]["content"].startswith("A") else "Fine."
    assert tripped(lab, *server.overrides, name="dead") == {("judge_replies", "b")}
    server.respond = lambda body: "{}"
    assert not tripped(lab, *server.overrides, name="healthy")


def test_a_switch_of_model(lab, server):
    def respond(body):
        answer = completion("Hi")
        answer.body["model"] = "cheaper" if len(server.requests) == 5 else "served-model"
        return answer

    server.respond = respond
    lab.study(ASKS_THREE_TIMES)
    assert tripped(lab, *server.overrides, "runner=serial", name="dead") == {
        ("model_switch", "a"),
        ("model_switch", "b"),
    }
    assert not tripped(lab, *server.overrides, name="healthy")


@pytest.mark.parametrize("ignores_the_name", [True, False])
def test_one_model_answering_for_two(lab, server, ignores_the_name):
    def respond(body):
        answer = completion("Hi")
        answer.body["model"] = "the-only-one" if ignores_the_name else body["model"]
        return answer

    server.respond = respond
    arms = '"a": {"actor.model": "openai/small"}, "b": {"actor.model": "openai/large"}}, base={"prompt": "A"'
    lab.study(ASKS_THREE_TIMES.replace('"a": {"prompt": "A"}, "b": {"prompt": "B"}', arms))
    found = tripped(lab, server.overrides[1], name="main")
    assert found == ({("model_switch", "a"), ("model_switch", "b")} if ignores_the_name else set())


@pytest.mark.parametrize("study", [ASKS_THREE_TIMES, CONVERSES])
def test_arms_that_differ_in_a_setting_but_ask_the_same_are_dead(lab, study):
    lab.study(study.replace("session.config.prompt", "str(len(session.config.prompt))"))
    assert tripped(lab, name="dead") == {("identical_arms", "a"), ("identical_arms", "b")}
    lab.study(study)
    assert not tripped(lab, name="healthy")


def test_such_an_arm_does_not_spoil_its_controls_other_comparisons(lab):
    arms = '"b": {"prompt": "B"}, "twin": {"prompt": "b"}'
    tests = 'hypotheses=[MannWhitney("length", higher="twin", lower="b"), '
    lab.study(
        ASKS_THREE_TIMES.replace('"b": {"prompt": "B"}', arms)
        .replace("hypotheses=[", tests)
        .replace("config.prompt", "config.prompt.upper()")
    )
    assert tripped(lab, name="main") == {("identical_arms", "twin")}
    assert [each["verdict"] for each in lab.run(expect=3).json["hypotheses"]] == ["invalid", "inconclusive"]


OWN_MEMORY = """
from goalgraph import Memory

class Own(Memory):
    def observe(self, observation):
        pass

    def recall(self, cue):
        return [%s]
"""


@pytest.mark.parametrize(
    ("recalled", "alive"), [("'Think.'", False), ("f'{len(self.setup.observations)} so far'", True)]
)
def test_a_memory_that_always_recalls_the_same_is_dead(lab, recalled, alive):
    lab.write("memories/own.py", OWN_MEMORY % recalled)
    compare(lab, {"observation_memory": "own"}, {"aim_system": False})
    assert tripped(lab, name="main") == (set() if alive else {("observation_memory", "treated")})


@pytest.mark.parametrize(("patience", "dead"), [(1, []), (9, ["graph_memory_mode=description context_window=2"])])
def test_a_swept_setting_is_checked_and_its_dead_cells_are_marked(lab, server, patience, dead):
    agent(server)
    words = ["graph_memory_mode=none,description", "context_window=2,3", "max_turns=3", "replicates=1"]
    words += [f"patience={patience}", f"persistence={patience}", *server.overrides]
    result = lab.command("sweep", "--json", *words)
    dead = dead and [*dead, dead[0].replace("=2", "=3")]
    assert (result.status, [each["arm"] for each in result.json["cells"] if each["dead"]]) == (3 * bool(dead), dead)
    assert ("DEAD" in lab.command("report", "sweep").out) == bool(dead)
    assert [row["arm"] for row in lab.export(study="sweep") if row["tripped"]] == dead


GROWS = """
def play(session):
    messages = []
    for turn in range(10):
        messages.append({"role": "user", "content": f"{session.config.prompt} " * session.rng.randint(30, 60)})
        system = {"role": "system", "content": f"Turn {%s}"}
        messages.append(session.ask("actor", [system, *messages]).message)
study = Study(subject=play, arms={"a": {"prompt": "kettle"}, "b": {"prompt": "teapot"}}, replicates=4)
"""


@pytest.mark.parametrize("system", ["0", "turn"])
@pytest.mark.parametrize("limit", [500, 10_000])
def test_a_server_that_drops_whole_old_messages(lab, server, system, limit):
    def as_ollama(body):
        counts = [3 + round(1.3 * len(message["content"].split())) for message in body["messages"]]
        while sum(counts) > limit:
            del counts[1]
        return completion("Go on.", usage=(sum(counts), 3))

    server.respond = as_ollama
    lab.study(GROWS % system)
    cut = {("truncation", "a"), ("truncation", "b")}
    assert tripped(lab, *server.overrides, name="main") == (cut if limit == 500 else set())


def test_settings_that_cannot_matter_here(lab, server):
    compare(lab, {"order_salt": "x"})
    assert "change nothing in constraints" in lab.run(expect=2).err
    compare(lab, {"order_salt": "x"}, {"task": "diagnosis"})
    assert not tripped(lab, name="salted")
    compare(lab, {"actor.quantize": False})
    assert ("actor.quantize", "treated") in tripped(lab, *server.overrides, name="served")


@pytest.mark.parametrize(("limit", "cut"), [(300, {("truncation", "b")}), (10_000, set())])
def test_server_side_truncation(lab, server, limit, cut):
    server.respond = lambda body: completion("Hi", usage=(min(limit, len(body["messages"][0]["content"]) // 4), 1))
    lab.study(ASKS_THREE_TIMES.replace('"B"', '"word " * 400'))
    assert tripped(lab, *server.overrides, name="main") == cut


@pytest.mark.parametrize(
    ("sizes", "cut"),
    [
        ([(1000, 1300), (1570, 2048), (1800, 2048), (2000, 2048)], {1800, 2000}),
        ([(1000, 1300), (1570, 2048), (1800, 2048)], set()),
        ([(5000, 2048), (5000, 2048)], {5000}),
        ([(50, 10), (500, 10)], set()),
        ([(3, 900), (900, 1200)], set()),
    ],
)
def test_what_counts_as_truncated(sizes, cut):
    assert {size.words for size in find_truncated([[PromptSize(*size)] for size in sizes])} == cut


@pytest.mark.parametrize(("failing", "attempts", "found"), [(6, 1, True), (6, 3, True), (8, 1, True), (1, 1, False)])
def test_lopsided_losses(lab, server, failing, attempts, found):
    lost = [f"B {replicate}" for replicate in range(failing)]
    server.respond = lambda body: Raw(400, "no") if body["messages"][0]["content"] in lost else "Fine."
    study = ASKS_THREE_TIMES.replace("{turn}", "{session.replicate}")
    lab.study(study.replace("replicates=2", f"replicates=8, attempts={attempts}"))
    assert tripped(lab, *server.overrides, "runner=serial", name="main") == (
        {("lopsided_losses", "b")} if found else set()
    )


@pytest.mark.parametrize(
    ("reading", "more"), [("'A'", ""), ("session.config.prompt", 'tripwires=[Tripwire("length < 0", at_least=0.1)], ')]
)
def test_an_arm_still_dead_after_the_registered_blocks_stops_the_run(lab, server, reading, more):
    server.respond = seeded_reply
    study = ASKS_THREE_TIMES.replace("session.config.prompt", reading)
    lab.study(study.replace("replicates=2", f"{more}replicates=20, dead_after=2"))
    for _ in range(2):
        result = lab.run(*server.overrides, "runner=serial", expect=3)
        assert "still dead after 2 blocks" in result.err
        assert (result.json["hypotheses"][0]["verdict"], len(server.requests)) == (None, 2 * 2 * 3)


def test_a_live_arm_runs_past_those_blocks(lab):
    lab.study(ASKS_THREE_TIMES.replace("replicates=2", "replicates=4, dead_after=1"))
    assert lab.run("runner=serial").json["arms"]["a"]["analysed"] == 4


@pytest.mark.parametrize(("limit", "cut"), [(600, True), (9_999, False)])
def test_counts_that_level_off_across_sessions_of_one_call_are_a_plateau(limit, cut):
    def counted(words):
        """Messages of 40 words go whole, and 1.3 tokens to a word."""
        kept = words
        while 1.3 * kept > limit:
            kept -= 40
        return PromptSize(words, round(1.3 * kept), 6 * words, words // 40)

    assert bool(find_truncated([[counted(words)] for words in range(130, 600, 7)])) == cut


def test_a_templates_own_system_prompt_is_no_truncation(lab, server):
    """SmolLM3's writes 200 tokens where a prompt has no system message, so a longer prompt can count fewer."""

    def respond(body):
        words = sum(len(message["content"].split()) for message in body["messages"])
        return completion("So", usage=(10 + 2 * words + 200 * (body["messages"][0]["role"] != "system"), 1))

    server.respond = respond
    lab.study("""
        def play(session):
            question = {"role": "user", "content": "Why?"}
            session.ask("actor", [question])
            session.ask("actor", [{"role": "system", "content": "Be brief. " * 20}, question])

        study = Study(subject=play, arms={"a": {}})
    """)
    assert not tripped(lab, *server.overrides, name="main")
