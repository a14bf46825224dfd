"""A treasure hunt: each locker holds the next key, and a note that says which locker that key opens."""

from random import Random
from string import ascii_uppercase
from typing import Any

from textworld.generator.game import Event, Quest

from goalgraph.agent.tasks.text_games.making.house import House

# None begins with I or P: TextWorld takes such a name for a placeholder, and makes up another.
_COLOURS = "Amber Black Blue Bronze Brown Green Cyan Grey Olive Orange Red Rose Silver Violet White Yellow"
_POINTS_FOR_TREASURE = 3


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
