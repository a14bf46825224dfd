"""The spatial graph: the rooms that the player has seen, and how they join. No model has a part in it."""

from types import MappingProxyType

from goalgraph.agent.tasks.scored import Surroundings

_OPPOSITE = MappingProxyType({"north": "south", "south": "north", "east": "west", "west": "east"})


class Atlas:
    """`_exits` has, for each room and direction, the room beyond, or None until that is known."""

    def __init__(self, start: Surroundings) -> None:
        self.here = start.room
        self._exits: dict[str, dict[str, str | None]] = {}
        self._open: dict[str, set[str]] = {}
        self.note("", start)

    def note(self, move: str, now: Surroundings) -> None:
        before, self.here = self.here, now.room
        exits = self._exits.setdefault(now.room, dict.fromkeys(now.exits))
        self._open[now.room] = {direction for direction in now.exits if f"go {direction}" in now.commands}
        direction = move.removeprefix("go ")
        if now.room != before and direction in self._exits[before]:
            self._exits[before][direction] = now.room
            if (back := _OPPOSITE.get(direction)) in exits and exits[back] is None:
                exits[back] = before

    def routes(self) -> dict[str, list[str]]:
        """The fewest moves to each room, the nearest first, by known exits that were open when last seen."""
        routes: dict[str, list[str]] = {self.here: []}
        waiting = [self.here]
        for room in waiting:
            for direction, beyond in self._exits[room].items():
                if beyond is not None and beyond not in routes and direction in self._open[room]:
                    routes[beyond] = [*routes[room], f"go {direction}"]
                    waiting.append(beyond)
        return routes

    def unexplored(self) -> dict[str, list[str]]:
        """The exits that lead nobody knows where, by room, the nearest first."""
        rooms = dict.fromkeys([*self.routes(), *self._exits])
        unknown = {room: [way for way, beyond in self._exits[room].items() if beyond is None] for room in rooms}
        return {room: ways for room, ways in unknown.items() if ways}
