"""Donors, and who decides the next aim."""

import pytest

from goalgraph.agent.graph.aim_graph import AimGraph, Ruling
from goalgraph.agent.graph.graphml import from_graphml, to_graphml
from support.cast import BAD, GOOD, TOPICS, column, review

FIRST = "Ask a question about a colour."
BEST = "Get three sentences accepted by the keeper by following its hidden rules."
FOREIGN = "Measure the blood pressure."
PROOF = "Is the teal boat ready today, or not?"
NEW = {"choice": 0, "new_aim": "Try my own idea."}


@pytest.fixture
def donor(lab):
    """start -> FIRST -> BEST, with FOREIGN beyond that, and one dead end."""
    graph, position = AimGraph(), "start"
    graph.record(position, "Shout in capitals.", Ruling("NoGo", "evidence", 1, "It was rejected."), 1)
    for aim in (FIRST, BEST, FOREIGN):
        position = graph.record(position, aim, Ruling("Progress", "evidence", 5, "Accepted.", proof_move=PROOF), 2)
    lab.write("donor.graphml", "").write_text(to_graphml(graph))
    return {"donor_graph": "donor.graphml", "max_turns": 1}


def test_the_gate_follows_a_route_and_keeps_the_proof_in_the_prompt(cast, donor):
    rows = cast.play(donor | {"max_turns": 3}, actor=[BAD, GOOD[0], BAD])
    assert column(rows, "aim") == [FIRST, FIRST, BEST]
    assert set(column(rows, "aim_chosen_this_turn")) == {"graph_path"}
    assert (rows[0]["fork_has_path"], rows[0]["fork_outcome"], rows[2]["aim_source"]) == ("True", "", "graph_path")
    assert all(PROOF in prompt for prompt in cast.prompts["actor"])
    assert int(rows[1]["graph_contribution_chars"]) == int(rows[1]["recall_chars"]) + len(PROOF)
    assert (cast.outcomes["inherited_nodes"], cast.outcomes["routed_turns"]) == ("4", "3")
    cast.play(donor | {"aim_proof": False})
    assert PROOF not in cast.prompts["actor"][0]


def test_the_starting_graph_and_the_rows_give_the_final_graph(cast, donor):
    settings = donor | {"max_turns": 4, "nogo_ungated": True}
    cast.play(settings, actor=[BAD, GOOD[0], {"sentence": BAD, "rule": "True"}], judge=[review(1)])
    graph = from_graphml(cast.artifact("graph.start.graphml").encode(), "start")
    rows = [entry["row"] for entry in cast.journal("row")]
    for turn, write in ((row["turn"], write) for row in rows for write in row["graph_writes"] or ()):
        graph.record(write.pop("origin"), write.pop("aim"), Ruling(**write), turn)
    assert to_graphml(graph) == cast.artifact("graph.graphml") != cast.artifact("graph.start.graphml")
    assert PROOF in rows[0]["recalled"]


def test_trust_falls_with_each_bad_turn_until_the_gate_shuts_and_rises_with_success(cast, donor):
    settings = donor | {"max_turns": 6, "persistence": 9, "patience": 9}
    rows = cast.play(settings, actor=[BAD] * 4 + [GOOD[0], BAD], judge=[review(2)])
    assert column(rows, "graph_trust") == ["0.6", "0.36", "0.216", "0.15", "0.25", "0.25"]
    assert (rows[-1]["fork_has_path"], rows[-1]["aim_chosen_this_turn"]) == ("True", "carried")


@pytest.mark.parametrize("off", [{"graph_memory_mode": "none"}, {"route_min_score": 1}])
def test_no_route_is_taken_without_memory_or_below_the_gate(cast, donor, off):
    assert column(cast.play(donor | off), "aim") == [TOPICS[0]]


@pytest.mark.parametrize("trusted", [True, False])
def test_a_donor_is_unverified_unless_trusted(cast, donor, trusted):
    cast.play(donor | {"donor_trusted": trusted})
    assert "Shout in capitals." in cast.prompts["actor"][0]
    assert ("unverified" in cast.prompts["actor"][0]) != trusted


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ({"choice": 1}, ("graph_path", "path", FIRST)),
        ({"choice": 3}, ("graph_path", "relevant", FOREIGN)),
        (NEW, ("carried", "new", "Try my own idea.")),
        ({"choice": 0, "new_aim": "Shout in capitals."}, ("fell_through", "", FIRST)),
        ({"choice": 4}, ("fell_through", "", FIRST)),
        ("No idea.", ("fell_through", "", FIRST)),
    ],
)
def test_the_agent_settles_the_fork_or_it_falls_back_to_the_gate(cast, donor, reply, expected):
    [row] = cast.play(donor | {"aim_fork_mode": "judgement"}, fork=[reply])
    assert (row["fork_outcome"], row["fork_choice_kind"], row["aim"]) == expected
    assert (row["fork_candidates"], row["fork_path_offered"], row["fork_choice_groove"]) == ("3", "True", "")
    assert int(row["graph_contribution_chars"]) >= int(row["recall_chars"]) + int(row["fork_context_chars"])
    assert "trust" not in cast.prompts["fork"][0].lower()
    assert (cast.outcomes["forks"], cast.outcomes["forks_took_graph"]) == ("1", str(int(expected[0] == "graph_path")))


def test_grooved_drops_foreign_aims_and_annotates_the_rest(cast, donor):
    settings = donor | {"aim_fork_mode": "judgement", "candidate_ranking": "grooved", "donor_trusted": True}
    [row] = cast.play(settings, fork=[{"choice": 1}])
    assert FOREIGN not in cast.prompts["fork"][0]
    assert (row["fork_choice"], row["fork_choice_groove"], row["fork_choice_hops"]) == (BEST, "1.0", "0")


def test_grooved_always_offers_this_runs_own_aims(cast):
    settings = {"aim_fork_mode": "judgement", "candidate_ranking": "grooved", "max_turns": 3}
    cast.play(settings, actor=GOOD, planner=[{"aim": FOREIGN}], fork=[NEW])
    [prompt] = cast.prompts["fork"]
    assert f"1. {FOREIGN}" in prompt


@pytest.mark.parametrize("trusted", [True, False])
def test_an_aim_that_failed_is_not_offered_again(cast, donor, trusted):
    settings = donor | {"aim_fork_mode": "judgement", "max_turns": 3, "nogo_ungated": True, "donor_trusted": trusted}
    rows = cast.play(settings, fork=[{"choice": 1}], judge=[review(1)])
    assert (column(rows, "aim"), column(rows, "fork_candidates")) == ([FIRST, BEST, FOREIGN], ["3", "2", "1"])


def test_the_scratchpad_is_rewritten_capped_and_read_by_the_fork(cast, donor):
    settings = donor | {"aim_fork_mode": "scratchpad", "max_turns": 2, "nogo_ungated": True, "graph_recall_chars": 100}
    actor = [{"sentence": BAD, "notes": "n" * 500}, {"sentence": BAD, "notes": "Start again."}]
    rows = cast.play(settings | {"stated_rules": False}, actor=actor, fork=[NEW], judge=[review(1)])
    assert column(rows, "notes") == column(rows, "stated_rule") == ["n" * 100, "Start again."]
    assert int(rows[1]["fork_context_chars"]) > int(rows[0]["fork_context_chars"]) + 100
    assert "n" * 100 in cast.prompts["fork"][1]
    assert "n" * 100 in cast.prompts["actor"][1]


def test_a_changed_donor_is_a_changed_plan(lab, donor):
    lab.study(f"study = Study(arms={{'a': {donor}}})")
    lab.run()
    path = lab.path / "donor.graphml"
    path.write_text(path.read_text().replace("capitals", "rhyme"))
    assert "donor_sha256" in lab.run(expect=2).err


def test_a_stage_paves_a_donor_and_a_chain_carries_its_graph_forward(cast):
    study = 'chain=True, items=range(3), stages={"pave": Stage({"max_turns": 3, "keeper_rule": "two_constraints"})}'
    settings = {"donor_graph": "stage:pave", "max_turns": 1, "nogo_ungated": True, "route_min_score": 1}
    replies = {"actor": [*GOOD, BAD], "judge": [review(1)]}
    cast.play(settings, study=study, **replies)
    sessions = cast.lab.export()
    assert column(sessions, "session_id") == ["pave-r0", "a-r0-i0", "a-r0-i1", "a-r0-i2"]
    assert column(sessions, "inherited_nodes") == ["0", "3", "4", "5"]
    cast.play(settings | {"carry_graph": False}, study=study, **replies)
    assert column(cast.lab.export(), "inherited_nodes") == ["0", "3", "3", "3"]


def test_a_chain_trusts_what_it_checked_only_while_the_rule_is_the_same(cast):
    items = [{"keeper_rule": rule} for rule in ("two_constraints", "two_constraints", "four_constraints")]
    settings = {"max_turns": 1, "nogo_ungated": True, "donor_trusted": True}
    cast.play(settings, study=f"chain=True, items={items}", judge=[review(1)])
    assert ["unverified" in prompt for prompt in cast.prompts["actor"]] == [False, False, True]


def test_a_stage_that_paves_nothing_stops_the_run(lab):
    stages = '{"pave": Stage({"aim_system": False})}'
    lab.study(f'study = Study(base={{"max_turns": 1}}, stages={stages}, arms={{"a": {{"donor_graph": "stage:pave"}}}})')
    assert "left no aim to start from" in lab.run(expect=1).err


def test_items_may_name_each_sessions_rule(cast):
    items = 'items=[{"keeper_rule": "two_constraints"}, {"keeper_rule": "four_constraints"}]'
    rows = cast.play({"max_turns": 1}, study=items)
    assert column(rows, "keeper_reply") == [f"Rejected. It met 0 of the {count} rules." for count in (2, 4)]


def test_in_a_sweep_each_mechanism_engages_where_it_should_and_nowhere_else(lab):
    axes = [
        "graph_memory_mode=none,inline,description,graph",
        "aim_fork_mode=gate,judgement,scratchpad",
        "context_window=0,3",
    ]
    fixed = ["task=easy", "max_turns=14", "stop_on_solve=off", "persistence=1", "patience=2", "replicates=2"]
    assert "(DEAD)" in lab.command("sweep", *axes, *fixed).out  # the cells that fork with no memory
    rows = lab.export("--turns", study="sweep")
    arms = set(column(rows, "arm"))
    assert len(arms) == 24
    for arm in arms:
        own = [row for row in rows if row["arm"] == arm]
        memory, fork, window = (own[0][axis.partition("=")[0]] for axis in axes)
        names = ("recall_chars", "fork_has_path", "fork_outcome", "notes", "hidden_messages", "move_guard_fired")
        engaged = [any(row[name] not in ("", "0") for row in own) for name in names[:-1]]
        remembers = memory != "none"
        assert engaged == [
            remembers,
            remembers,
            remembers and fork != "gate",
            remembers and fork == "scratchpad",
            window == "3",
        ], arm
        assert set(column(own, names[-1])) == {"False"}


def test_accepted_moves_are_measured_against_the_donors_proofs_and_the_template(cast, donor):
    moves = {
        "Is the teal boat ready today, or not red?": (8 / 9, "True", "True"),
        "Is the teal boat red today?": (5 / 9, "True", "False"),
        "Are the blue plums cheap, or not?": (3 / 12, "True", "False"),
        "Who painted my shed green?": (0.0, "False", "False"),
    }
    settings = donor | {"max_turns": 5, "keeper_rule": "two_constraints", "stop_on_solve": False, "aim_proof": False}
    *rows, rejected = cast.play(settings, actor=[*moves, BAD])
    found = [(float(row["proof_overlap"]), row["template_hit"], row["rode_proof"]) for row in rows]
    assert found == list(moves.values())
    assert (rejected["proof_overlap"], rejected["template_hit"], rejected["rode_proof"]) == ("", "", "")
    assert (cast.outcomes["template_hits"], cast.outcomes["rode_proof"]) == ("3", "1")
    # A session's own proofs are no donor's.
    rows = cast.play({"max_turns": 3, "keeper_rule": "two_constraints"}, actor=[*list(moves)[2:], list(moves)[3]])
    assert (column(rows, "proof_overlap"), cast.outcomes["template_hits"]) == ([""] * 3, "1")
