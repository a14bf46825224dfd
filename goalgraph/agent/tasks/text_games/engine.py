"""One running game, and what TextWorld says of its state."""

import re
from pathlib import Path
from threading import Lock

# TextWorld has one parser for all threads, and uses it while a game loads.
_LOADING = Lock()
_BANNER = re.compile(r"-= (.*?) =-")
_STATUS_LINE = re.compile(r"(^>|  ) *-= [^\n]* =-\s*-?\d+/\d+\s*\Z", re.MULTILINE)
_PARTING_QUESTION = "Would you like to RESTART"
_DIRECTIONS = ("north", "south", "east", "west")


class Engine:
    """`text` is the last thing that the game said, between the room's banner and the inventory."""

    def __init__(self, story: Path) -> None:
        with _LOADING:
            import textworld

            wanted = ("admissible_commands", "description", "inventory", "facts", "score", "won", "lost")
            self._game = textworld.start(str(story), textworld.EnvInfos(**dict.fromkeys(wanted, True)))
            self._game.seed(1)  # or the interpreter's own chance would come from the clock
            self._state = self._game.reset()
        self.text = self._with_context(self._state["description"])

    def step(self, command: str) -> None:
        self._state, _, _ = self._game.step(command)
        said = _STATUS_LINE.sub("", self._state["feedback"]).partition(_PARTING_QUESTION)[0]
        self.text = self._with_context(said)

    @property
    def objective(self) -> str:
        return " ".join(self._state["objective"].split())

    @property
    def room(self) -> str:
        banner = _BANNER.search(self._state["description"] or "")
        return banner[1] if banner else self._place

    @property
    def exits(self) -> tuple[str, ...]:
        """A room's description names them all, so this tells the player nothing that it has not read."""
        here = self._place
        sides = {fact.name for fact in self._state["facts"] if fact.names[1:] == (here,)}
        return tuple(direction for direction in _DIRECTIONS if f"{direction}_of" in sides)

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(self._state["admissible_commands"])

    @property
    def placements(self) -> frozenset[tuple[str, str, str]]:
        facts = (fact for fact in self._state["facts"] if fact.name in ("in", "on"))
        return frozenset((fact.names[0].casefold(), fact.names[1].casefold(), fact.name) for fact in facts)

    @property
    def share_of_points(self) -> float:
        return min(1.0, max(0.0, float(self._state["score"] / (self._state["max_score"] or 1))))

    @property
    def won(self) -> bool:
        return bool(self._state["won"])

    @property
    def lost(self) -> bool:
        return bool(self._state["lost"])

    @property
    def _place(self) -> str:
        return str(next(fact.names[1] for fact in self._state["facts"] if fact.name == "at" and fact.names[0] == "P"))

    def _with_context(self, said: str) -> str:
        banner = "" if _BANNER.search(said) else f"-= {self.room} =-"
        inventory = "" if self._state["inventory"] in said else self._state["inventory"]
        lines = f"{banner}\n{said}\n{inventory}".splitlines()
        return "\n".join(line.strip() for line in lines if line.strip())
