"""`go to ROOM`, and hints of unexplored exits. A route is walked one move a turn, like any other moves."""

from itertools import islice

from goalgraph.agent.aids.atlas import Atlas
from goalgraph.agent.records.rows import TurnRow
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.tasks.scored import World, listed

_GO_TO = "go to "
_MOST_ROOMS_HINTED = 5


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
        rooms = [f"{room} ({', '.join(ways)})" for room, ways in islice(unexplored.items(), _MOST_ROOMS_HINTED)]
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
