"""`go to ROOM`, and hints of unexplored exits. A route is walked one move a turn, like any other moves."""

from itertools import islice
from types import MappingProxyType

from goalgraph.agent.records.rows import TurnRow
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.tasks.scored import Surroundings, World, listed

_OPPOSITE = MappingProxyType({"north": "south", "south": "north", "east": "west", "west": "east"})
_GO_TO = "go to "
_MAX_ROOMS_HINTED = 5


class Atlas:
    """The rooms that the player has seen, and how they join. No model has a part in it.

    `_exits` has, for each room and direction, the room beyond, or None until that is known.
    """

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


class Navigator:
    """The atlas follows from the moves made, so a restored game draws it again as its plays are replayed."""

    def __init__(self, world: World, settings: AgentSettings, destination: str | None) -> None:
        self._world = world
        self._settings = settings
        self._atlas = Atlas(world.surroundings())
        self._destination = destination if settings.navigation else None

    @property
    def destination(self) -> str | None:
        """None unless a route is under way."""
        return None if self._destination == self._atlas.here else self._destination

    def note_move(self, move: str) -> None:
        self._atlas.note(move, self._world.surroundings())

    def commands(self) -> list[str]:
        return [*self._world.surroundings().commands, *self._journeys()]

    def hint(self) -> str:
        unexplored = self._atlas.unexplored() if self._settings.exit_hints else {}
        rooms = [f"{room} ({', '.join(ways)})" for room, ways in islice(unexplored.items(), _MAX_ROOMS_HINTED)]
        return f"Unexplored exits: {'; '.join(rooms)}." if rooms else ""

    def carry_on(self, row: TurnRow) -> str | None:
        """The next move of the route in hand. One that turns out to be shut ends there, and the actor chooses again."""
        row.room, self._destination = self._atlas.here, self.destination
        if self._destination is None:
            return None
        route = self._atlas.routes().get(self._destination)
        if route is None:
            row.action_error, self._destination = "blocked", None
            return None
        row.route_to = self._destination
        return route[0]

    def move_for(self, message: str, row: TurnRow) -> str:
        """What to say to the keeper: for a `go to`, the first move of its route."""
        if journey := listed(message, self._journeys()):
            self._destination = journey.removeprefix(_GO_TO)
            return self.carry_on(row) or message
        if listed(message, self.commands()) is None:
            row.action_error = "unlisted" if row.actor_usable else "malformed"
        return message

    def _journeys(self) -> list[str]:
        routes = self._atlas.routes() if self._settings.navigation else {}
        return [f"{_GO_TO}{room}" for room in sorted(routes) if routes[room]]
