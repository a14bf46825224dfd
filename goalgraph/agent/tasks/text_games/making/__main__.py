"""`STORY RULE SEED` generates a game. `STORY` alone loads the .json beside it, and compiles that if need be."""

import sys
from pathlib import Path
from random import Random
from typing import Any

import textworld
from textworld.challenges.tw_cooking import cooking

from goalgraph.agent.tasks.text_games.making.cleaning import make_cleaning
from goalgraph.agent.tasks.text_games.making.hunt import make_hunt


def generate(rule: str, seed: int, options: Any) -> Any:
    """Each but the easy ones has the size of the game with its name in AriGraph's table."""
    options.seeds = seed
    if rule.startswith("cook"):
        rooms, ingredients = {"cook_easy": (1, 1), "cook": (9, 3), "cook_hard": (12, 4)}[rule]
        skills = {"go": rooms, "recipe": ingredients, "take": ingredients, "cook": True, "cut": True}
        return cooking.make(skills | {"recipe_seed": 0, "split": None}, options)
    if rule == "clean":
        return make_cleaning(textworld.GameMaker(options), Random(seed))
    rooms, keys = {"hunt_easy": (4, 2), "hunt": (12, 4), "hunt_hard": (16, 5)}[rule]
    return make_hunt(textworld.GameMaker(options), Random(seed), rooms, keys)


def main(story: str, rule: str = "", seed: str = "0") -> None:
    options = textworld.GameOptions()
    options.path = story
    game = generate(rule, int(seed), options) if rule else textworld.Game.load(str(Path(story).with_suffix(".json")))
    if not Path(story).exists():
        textworld.generator.compile_game(game, options)


if __name__ == "__main__":
    main(*sys.argv[1:])
