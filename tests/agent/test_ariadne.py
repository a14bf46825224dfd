"""The subgoal planner, listed commands, `go to` and exit hints, in a world of five rooms."""

import json
import shutil
from contextlib import closing

import pytest

from goalgraph.agent.games import start_game
from goalgraph.agent.records.state import GameState
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.subject import play
from goalgraph.models.gateway import Gateway
from goalgraph.plan.settings import check_arm
from goalgraph.runtime.play import play_alone
from goalgraph.session import declaration_of
from support.cast import column
from support.lab import REPO
from support.server import schema_of, seeded_reply

COTTAGE = {"task": "cottage", "aim_system": False, "navigation": True, "exit_hints": True, "context_window": 2}
TO_SHED = ["go north", "go east", "go south", "go east"]


@pytest.fixture(autouse=True)
def cottage(lab):
    shutil.copy(REPO / "tests" / "support" / "cottage.py", lab.write("tasks/cottage.py", ""))


def test_the_planner_revises_its_subgoals_and_the_actor_sees_them(cast):
    plans = [["Find a way north.", "Look there."], "no plan", ["Look there."]]
    rows = cast.play(COTTAGE | {"subgoal_planner": True, "max_turns": 3}, actor=["look"], subgoals=plans)
    assert column(rows, "subgoals") == ["Find a way north.\nLook there."] * 2 + ["Look there."]
    assert column(rows, "subgoals_usable") == ["True", "False", "True"]
    assert "Unexplored exits: Hall (north, east).\n\nThe plan so far:\n1. Find a way" in cast.prompts["subgoals"][1]
    assert "Your plan:\n1. Look there.\nCommands: go north; go east; look; shout\n" in cast.prompts["actor"][2]
    assert schema_of(cast.server.requests[-1])["properties"]["command"]["enum"] == [
        *("go north", "go east", "look", "shout")
    ]


def test_a_malformed_or_unlisted_command_is_a_recorded_error(cast):
    said = [{"reason": "Why not?", "command": " GO  North. "}, "fly", {"nothing": 1}, "go to Shed"]
    rows = cast.play(COTTAGE | {"max_turns": 4}, actor=said)
    assert column(rows, "action_error") == ["", "unlisted", "malformed", "unlisted"]
    assert (rows[0]["keeper_move"], rows[0]["reason"]) == ("go north", "Why not?")
    assert [cast.outcomes[name] for name in ("action_errors", "steps", "turns")] == ["3", "1", "4"]


def test_each_move_of_a_route_is_a_turn_and_is_observed(cast):
    settings = COTTAGE | {"observation_memory": "summary", "max_turns": 7}
    rows = cast.play(settings, actor=[*TO_SHED, "go to Hall"])
    # The Den's west exit has never been taken, so the route is the long way round, and the budget cuts it short.
    assert column(rows, "keeper_move")[4:] == ["go west", "go north", "go west"]
    assert column(rows, "route_to") == [""] * 4 + ["Hall"] * 3
    assert (len(cast.prompts["actor"]), len(cast.prompts["summary"])) == (5, 7)
    assert cast.prompts["summary"][-1].endswith("go north -> You are in the Loft.")
    assert [cast.outcomes[name] for name in ("steps", "navigated_moves")] == ["7", "3"]


def test_go_to_takes_a_short_cut_once_it_is_known_and_is_judged_on_arrival(cast):
    said = [*TO_SHED[:3], "go west", "go to Shed", "go east", "go east", "go to Hall", "look"]
    rows = cast.play(COTTAGE | {"max_turns": 10, "aim_system": True, "graph_memory_mode": "none"}, actor=said)
    assert column(rows, "keeper_move")[4:] == ["", "go east", "go east", "go west", "go west", "look"]
    assert [bool(row["judge_rating"]) for row in rows[6:]] == [True, False, True, True]


def test_a_blocked_route_and_a_refused_command_never_enter_memory(cast):
    settings = COTTAGE | {"observation_memory": "summary", "max_turns": 7}
    rows = cast.play(settings, actor=["go east", "go east", "shout", "go to Hall", "fly", "look"])
    assert column(rows, "keeper_move") == ["go east", "go east", "shout", "go west", "", "look", "look"]
    assert "go to Hall" not in cast.prompts["actor"][-1].partition("Commands:")[2]
    heard = [prompt.rpartition("New observation: ")[2] for prompt in cast.prompts["summary"]]
    assert (len(heard), all("You are in the" in each for each in heard)) == (6, True)
    rows = cast.play(settings | {"max_turns": 5}, actor=["go east", "go east", "shout", "go to Hall", "look"])
    assert (rows[-1]["action_error"], rows[-1]["keeper_move"]) == ("blocked", "look")


def test_hints_and_navigation_are_separate_settings(cast):
    rows = cast.play(COTTAGE | {"navigation": False, "max_turns": 3}, actor=["go east", "go north", "go to Hall"])
    assert rows[2]["exit_hint"] == "Unexplored exits: Loft (west); Den (east); Hall (north)."
    assert rows[2]["action_error"] == "unlisted"
    cast.play(COTTAGE | {"exit_hints": False, "max_turns": 2}, actor=["go east"])
    assert ("go to Hall" in cast.prompts["actor"][1], "Unexplored" in cast.prompts["actor"][1]) == (True, False)


@pytest.mark.parametrize(
    ("setting", "reply", "trips"),
    [("navigation", "look", True), ("subgoal_planner", "look", True), ("exit_hints", "look", False)],
)
def test_an_aid_that_was_never_used_trips(lab, server, setting, reply, trips):
    server.respond = lambda body: json.dumps({"command": reply})
    arms = {"a": {setting: True}, "b": {setting: False}}
    lab.study(f"study = Study(base={COTTAGE | {'max_turns': 2}}, arms={arms})")
    result = lab.run(*server.overrides, expect=3 if trips else 0).json
    watched = [(each["arm"], each["tripped"]) for each in result["tripwires"] if each["name"] == setting]
    assert watched == [("a", trips), ("b", False)]


def test_every_memory_has_the_same_model_settings_planner_and_tools(cast):
    shown = []
    for memory in ("none", "summary", "rag", "arigraph"):
        own = {"arm": "ariadne", "task": "cottage", "observation_memory": memory, "max_turns": 2}
        cast.play(own | {"actor.temperature": 0.2}, actor=TO_SHED)
        body = cast.server.requests[-1]
        ending = body["messages"][-1]["content"].partition("Unexplored exits:")[2]
        shown.append((body["temperature"], body["messages"][0], body["response_format"], ending))
    assert shown == [shown[0]] * 4
    assert "go to Hall" in shown[0][-1]


@pytest.mark.parametrize("memory", ["summary", "rag", "arigraph"])
def test_a_game_that_is_saved_and_restored_at_every_turn_asks_just_the_same(lab, server, memory):
    own = COTTAGE | {"observation_memory": memory, "subgoal_planner": True, "keeper_rule": "five_rooms"}
    blocks = {"actor": {"model": "openai/x", "api_base": server.url}}

    def requests(restoring):
        moves = iter([*TO_SHED, "go to Hall", "look", "look"])

        def respond(body):
            is_actor = "command" in schema_of(body)["properties"]
            return json.dumps({"command": next(moves)}) if is_actor else seeded_reply(body)

        def subject(session):
            game = start_game(session, AgentSettings(**own), GameState(seed=0))
            for turn in range(1, 11):
                game.take_turn(turn)
                if restoring:
                    players = {"player": game.players[0].state()}
                    state = GameState(seed=0, conversation=game.conversation, plays=game.plays, players=players)
                    game = start_game(
                        session, AgentSettings(**own), GameState.model_validate_json(state.model_dump_json())
                    )

        server.respond, server.requests = respond, []
        with closing(Gateway(timeout=60, retries=0)) as gateway:
            settings = check_arm(own | blocks, declaration_of(play), (), ())
            play_alone(subject, settings, lab.path / f"{restoring}.jsonl", gateway)
        return [body["messages"] for body in server.requests]

    straight = requests(restoring=False)
    assert requests(restoring=True) == straight
    assert "From memory:" in straight[-1][-1]["content"]
