"""A cleaning game: a house of nine rooms, in which some things are out of place."""

from random import Random
from typing import Any

from goalgraph.agent.tasks.text_games.making.house import House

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
