"""task=textworld, on the real engine. Games stay in the user's cache, but for the tests of that cache."""

import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from random import Random

import networkx as nx
import pytest

from goalgraph import Play, Setup
from goalgraph.agent.tasks.text_games import library
from goalgraph.agent.tasks.text_games.task import TextWorld
from support.cast import column
from support.lab import REPO

pytest.importorskip("textworld")
SHARED = REPO.parent / "shared" / "data" / "textworld"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="AriGraph's games are not on this machine")
SEED = Random(0).randrange(10**9)
GAME = {"task": "textworld", "arm": "off"}


def made(rule):
    """A generated game's .z8, and its description's metadata."""
    story = library.generated(rule, SEED)
    return story, json.loads(story.with_suffix(".json").read_text())["metadata"]


def start(rule, data=None):
    return TextWorld(Setup(rule, Random(0), data=data))


def walk(game, commands):
    return [game.answer(Play(command)) for command in commands]


@pytest.mark.parametrize("rule", ["hunt_easy", "cook_easy", "clean"])
def test_a_generated_game_is_won_by_its_walkthrough(rule):
    game = start(rule)
    answers = walk(game, made(rule)[1]["walkthrough"])
    assert [each.solved for each in answers] == [False] * (len(answers) - 1) + [True]
    assert (game.score().score, game.score().steps, game.score().instance) == (1, len(answers), f"{rule}-{SEED}")
    assert not any("RESTART" in each.text or "\n>" in each.text or "$$" in each.text for each in answers)
    assert (game.answer(Play("look")).solved, game.score().steps) == (False, len(answers))


def test_a_spoilt_meal_loses_the_game():
    game = start("cook_easy")
    commands = made("cook_easy")[1]["walkthrough"]
    cook = next(index for index, command in enumerate(commands) if command.startswith("cook"))
    last = walk(game, [*commands[: cook + 1], commands[cook]])[-1]
    assert (last.over, last.solved, last.verdict, game.score().won) == (True, False, "rejected", False)
    assert 0 < game.score().score < 1


def test_cleaning_is_scored_by_where_things_end_up():
    game, (_, metadata) = start("clean"), made("clean")
    commands = metadata["walkthrough"]
    placed = next(index for index, command in enumerate(commands) if command.startswith(("put", "insert")))
    item, holder, _ = metadata["targets"][0]
    scores = []
    for moves in (commands[:placed], [commands[placed]], [f"take {item} from {holder}"], [commands[placed]]):
        advanced = walk(game, moves)[-1].advanced
        scores.append((round(11 * game.score().score, 6), advanced))
    assert scores == [(0, False), (1, True), (0, False), (1, False)]


def test_only_a_listed_command_reaches_the_interpreter(lab):
    game = start("hunt_easy")
    answers = walk(game, ["save", "script", "quit", "take Key 1. go north", "look\nsave", "\x00"])
    assert ({each.verdict for each in answers}, game.score().steps) == ({"no_move"}, 0)


def test_the_extractor_sees_the_inventory_and_a_session_has_its_outcomes(cast):
    story, metadata = made("hunt_easy")
    settings = GAME | {"task_data": str(story), "observation_memory": "arigraph", "task_goal": "Get rich."}
    cast.play(settings, actor=metadata["walkthrough"])
    assert cast.prompts["facts"][1].endswith("You are carrying: a Key 1.")
    assert cast.prompts["actor"][0].startswith("You are the player in a game. Get rich.\n")
    outcomes = [cast.outcomes[name] for name in ("won", "solved", "score", "steps", "stop_reason")]
    assert outcomes == ["True", "True", "1.0", str(len(metadata["walkthrough"])), "solved"]
    assert "cost" in cast.outcomes


def test_sessions_that_miss_the_cache_compile_once_and_all_play_alike(tmp_path, monkeypatch):
    story, metadata = made("hunt_easy")
    description = tmp_path / "Mine.JSON"
    description.write_text(story.with_suffix(".json").read_text(), encoding="utf-8-sig")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    builds, build = [], library._build
    monkeypatch.setattr(library, "_build", lambda *arguments: builds.append(1) or build(*arguments))
    with ThreadPoolExecutor(6) as pool:
        games = list(pool.map(lambda _: walk(start("Mine", description), metadata["walkthrough"]), range(6)))
    assert (games, games[0][-1].solved, len(builds)) == ([games[0]] * 6, True, 1)
    [cached] = (tmp_path / "cache").rglob("*.z8")
    cached.write_bytes(cached.read_bytes()[:5000])
    assert (walk(start("Mine", description), metadata["walkthrough"]), len(builds)) == (games[0], 2)


def test_a_cached_game_is_not_served_once_its_maker_has_changed(tmp_path, monkeypatch):
    story = library.generated("hunt_easy", SEED)
    maker = tmp_path / "maker.py"
    maker.write_bytes(library._MAKER.read_bytes())
    monkeypatch.setattr(library, "_MAKER", maker)
    assert library.generated("hunt_easy", SEED) == story
    maker.write_text("raise SystemExit('The new maker ran.')")
    with pytest.raises(ValueError, match="The new maker ran"):
        library.generated("hunt_easy", SEED)


def test_a_seed_gives_the_same_game_in_another_cache(tmp_path, monkeypatch):
    first = library.generated("hunt_easy", SEED).with_suffix(".json").read_text()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    second = library.generated("hunt_easy", SEED).with_suffix(".json").read_text()
    installed_at = re.compile('"text_grammars_path": "[^"]*"')  # the cache may be another environment's
    assert installed_at.sub("", second) == installed_at.sub("", first)


def test_a_game_file_is_bound_to_the_plan(lab):
    story, _ = made("hunt_easy")
    for source in (story, story.with_suffix(".json")):
        shutil.copy(source, lab.path)
    lab.study(f"study = Study(arms={{'a': {GAME | {'task_data': '.', 'max_turns': 1}}}})")
    lab.run()
    Path("game.z8").unlink()
    assert "task_sha256" in lab.run(expect=2).err


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"task_data": "nowhere.z8"}, "There is no file or folder nowhere.z8"),
        ({"task_data": "conf"}, "holds no TextWorld game"),
        ({"task_data": "alone.z8"}, "needs the .json"),
        ({"task_data": "cut.z8"}, "is damaged"),
        ({"task_data": "typo.json"}, "is not a TextWorld game"),
        ({"task_data": "hollow.json"}, "TextWorld cannot build hollow.json"),
        ({"task_data": "emoji.json"}, "can only handle Unicode characters in the 16-bit range"),
        ({"task_data": "house.json"}, "set task_targets"),
        ({"task_data": "house.json", "task_targets": "typo.json"}, "Did you mean 'fridge'?"),
        ({"task_data": "house.json", "task_targets": "pair.json"}, "must list placements"),
        ({"task_data": "house.json", "task_targets": "twice.json"}, "gives 'soap' two places"),
        ({"task_data": "house.json", "task_targets": "done.json"}, "nothing to score"),
        ({"task_targets": "typo.json"}, "A generated game has its own"),
        ({"keeper_rule": "cok"}, "Did you mean 'cook'?"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused(lab, settings, phrase):
    story, metadata = made("clean")
    house = json.loads(story.with_suffix(".json").read_text()) | {"metadata": {}}
    files = {"house": house, "cut": house, "hollow": {"world": [], "quests": [1], "infos": []}}
    files["emoji"] = house | {"infos": [[key, about | {"desc": "\U0001f527"}] for key, about in house["infos"]]}
    files |= {"typo": [["butter", "frige", "in"]], "pair": [["soap", "bed"]], "done": metadata["targets"][-1:]}
    for name, value in (files | {"twice": [["soap", "bed", "on"], ["Soap", "cot", "on"]]}).items():
        lab.write(f"{name}.json", json.dumps(value))
    for name in ("alone.z8", "cut.z8"):
        Path(name).write_bytes(story.read_bytes()[:9999])
    lab.study(f"study = Study(arms={{'a': {GAME | settings}}})")
    assert phrase in lab.run(expect=2).err


def test_without_the_extra_a_message_says_how_to_install_it(lab, monkeypatch):
    monkeypatch.setattr(library, "find_spec", lambda name: None)
    lab.study(f"study = Study(arms={{'a': {GAME}}})")
    assert 'pip install ".[textworld]"' in lab.run(expect=2).err


@needs_shared
@pytest.mark.skipif(not os.environ.get("GOALGRAPH_ALL_GAMES"), reason="slow: set GOALGRAPH_ALL_GAMES=1 to run it")
def test_the_five_real_games_reach_full_score_in_parallel(lab, server):
    walkthroughs = json.loads((SHARED / "solutions.json").read_text())["walkthroughs"]

    def respond(body):
        name = next(name for name in walkthroughs if f"Play {name}.\n" in body["messages"][0]["content"])
        return json.dumps(
            {"command": walkthroughs[name][sum(each["role"] == "assistant" for each in body["messages"])]}
        )

    server.respond = respond
    base = GAME | {"task_data": str(SHARED), "task_targets": str(SHARED / "solutions.json"), "max_turns": 99}
    arms = {name: {"keeper_rule": name, "task_goal": f"Play {name}."} for name in walkthroughs}
    lab.study(f"study = Study(base={base}, arms={arms})")
    lab.run(*server.overrides)
    results = {row["instance"]: (row["score"], row["won"], row["steps"]) for row in lab.export()}
    assert results == {name: ("1.0", "True", str(len(commands))) for name, commands in walkthroughs.items()}


@needs_shared
def test_on_the_hard_hunt_go_to_takes_the_shortest_known_route(cast):
    commands = json.loads((SHARED / "solutions.json").read_text())["walkthroughs"]["hunt_hard"][:-3]
    game, known = start("hunt_hard", SHARED), nx.Graph()
    for command in commands:
        before, _ = game.surroundings().room, game.answer(Play(command))
        known.add_edge(before, game.surroundings().room)
    stops = [game.surroundings().room, *sorted(known, reverse=True)]
    lengths = [nx.shortest_path_length(known, *pair) for pair in pairwise(stops)]
    settings = GAME | {"task_data": str(SHARED / "hunt_hard.json"), "navigation": True, "context_window": 2}
    said = [*commands, *(f"go to {room}" for room in stops[1:]), "look"]
    rows = cast.play(settings | {"max_turns": len(commands) + sum(lengths) + 1}, actor=said)[len(commands) :]
    assert column(rows, "route_to") == [
        *(room for room, n in zip(stops[1:], lengths, strict=True) for _ in range(n)),
        "",
    ]
    assert (rows[-1]["room"], len(known) > 9, max(lengths) > 4) == (stops[-1], True, True)
