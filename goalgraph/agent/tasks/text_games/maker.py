"""A program that generates and compiles games. A change to this file makes cached games stale.

`STORY RULE SEED` generates a game. `STORY` alone loads the .json beside it, and compiles that if need be.
"""

import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from random import Random
from string import ascii_uppercase
from typing import Any

import networkx as nx
import textworld
from textworld.challenges.tw_cooking import cooking
from textworld.generator.game import Event, Quest

_SIDES = {(0, 1): "north", (0, -1): "south", (1, 0): "east", (-1, 0): "west"}
_CHANCE_OF_A_LOOP = 0.2
# Each room's furniture, whether things go in it or on it, and what belongs there.
_HOME: dict[str, list[tuple[str, ...]]] = {
    "Kitchen": [("fridge", "in", "butter", "fresh fish"), ("stove", "on", "frying pan", "kettle")],
    "Bathroom": [("washbasin", "on", "soap", "toothpaste"), ("towel rail", "on", "bath towel")],
    "Bedroom": [("wardrobe", "in", "shirt", "winter jacket"), ("bed", "on", "pillow", "duvet")],
    "Study": [("bookshelf", "on", "dictionary", "novel"), ("desk", "on", "stapler")],
    "Garage": [("toolbox", "in", "hammer", "spanner"), ("bicycle rack", "on", "bicycle")],
    "Nursery": [("toy chest", "in", "doll", "rattle"), ("cot", "on", "baby blanket")],
    "Hall": [("shoe rack", "on", "left boot", "right boot"), ("hat stand", "on", "bowler hat")],
    "Lounge": [("sofa", "on", "cushion"), ("piano", "on", "sheet music")],
    "Greenhouse": [("potting bench", "on", "trowel", "seed tray"), ("compost bin", "in", "apple core")],
}
_MISPLACED = 11
# None begins with I or P: TextWorld takes such a name for a placeholder, and makes up another.
_COLOURS = "Amber Black Blue Bronze Brown Green Cyan Grey Olive Orange Red Rose Silver Violet White Yellow"
_POINTS_FOR_TREASURE = 3


class House:
    """Every room can be reached. The player starts in the first, and `walk_to` keeps track of a walkthrough."""

    def __init__(self, maker: Any, rng: Random, names: Sequence[str]) -> None:
        self.rooms = [maker.new_room(name) for name in names]
        self._maker = maker
        self._cells = [(0, 0)]
        self._ways = nx.Graph()
        self._here = 0
        while len(self._cells) < len(names):
            (x, y), (right, up) = rng.choice(self._cells), rng.choice(list(_SIDES))
            if (x + right, y + up) not in self._cells:
                self._cells.append((x + right, y + up))
                new = len(self._cells) - 1
                for old in range(new):
                    if self._side(old, new) and (self._cells[old] == (x, y) or rng.random() < _CHANCE_OF_A_LOOP):
                        self._join(old, new)
        maker.set_player(self.rooms[0])

    def walk_to(self, room: int) -> list[str]:
        path, self._here = nx.shortest_path(self._ways, self._here, room), room
        return [f"go {self._side(one, other)}" for one, other in pairwise(path)]

    def _side(self, one: int, other: int) -> str:
        (x, y), (other_x, other_y) = self._cells[one], self._cells[other]
        return _SIDES.get((other_x - x, other_y - y), "")

    def _join(self, one: int, other: int) -> None:
        self._ways.add_edge(one, other)
        sides = self.rooms[one].exits[self._side(one, other)], self.rooms[other].exits[self._side(other, one)]
        self._maker.connect(*sides)


def make_cleaning(maker: Any, rng: Random) -> Any:
    house = House(maker, rng, rng.sample(list(_HOME), len(_HOME)))
    belongings = []
    for place, room in enumerate(house.rooms):
        for name, relation, *items in _HOME[room.name]:
            holder = maker.new("c" if relation == "in" else "s", name)
            if relation == "in":
                holder.add_property("open")
            room.add(holder)
            belongings += [(maker.new("o", item), holder, relation, place) for item in items]
    rng.shuffle(belongings)
    for item, holder, _, _ in belongings[_MISPLACED:]:
        holder.add(item)
    walkthrough = []
    for item, holder, relation, place in belongings[:_MISPLACED]:
        _, wrong, _, elsewhere = rng.choice([each for each in belongings if each[3] != place])
        wrong.add(item)
        put = f"insert {item.name} into {holder.name}" if relation == "in" else f"put {item.name} on {holder.name}"
        walkthrough += [*house.walk_to(elsewhere), f"take {item.name} from {wrong.name}", *house.walk_to(place), put]
    game = maker.build()
    game.metadata["targets"] = [[item.name, holder.name, relation] for item, holder, relation, _ in belongings]
    game.metadata["walkthrough"] = walkthrough
    return game


def make_hunt(maker: Any, rng: Random, rooms: int, keys: int) -> Any:
    house = House(maker, rng, [f"Room {letter}" for letter in rng.sample(ascii_uppercase[:rooms], rooms)])
    lockers = [maker.new("c", f"{colour} locker") for colour in rng.sample(_COLOURS.split(), rooms)]
    for room, locker in zip(house.rooms, lockers, strict=True):
        locker.add_property("locked")
        room.add(locker)
    # The last locker is in the first room, so that the player must find the way back.
    order = [*rng.sample(range(1, rooms), keys - 1), 0]
    prizes = [*(maker.new("k", f"Key {number}") for number in range(1, keys + 1)), maker.new("o", "treasure")]
    house.rooms[0].add(prizes[0])
    walkthrough = [f"take {prizes[0].name}"]
    for number, place in enumerate(order):
        key, locker, prize = prizes[number], lockers[place], prizes[number + 1]
        maker.add_fact("match", key, locker)
        locker.add(prize)
        if number + 1 < keys:
            clue = f"{prize.name} unlocks the {lockers[order[number + 1]].name}."
            locker.add(maker.new("o", f"Note {number + 2}", clue))
        walkthrough += [*house.walk_to(place), f"unlock {locker.name} with {key.name}", f"open {locker.name}"]
        walkthrough.append(f"take {prize.name} from {locker.name}")
    for prize in prizes:
        held = Event(conditions={maker.new_fact("in", prize, maker.inventory)})
        maker.quests.append(Quest([held], reward=_POINTS_FOR_TREASURE if prize is prizes[-1] else 1))
    game = maker.build()
    game.objective = (
        f"Find the treasure. Key 1 unlocks the {lockers[order[0]].name}. Each locker that you open holds the next key, "
        "and a note to examine, which says what that key unlocks."
    )
    game.metadata["walkthrough"] = walkthrough
    return game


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
