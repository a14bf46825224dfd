"""A world that needs no engine. Copied to a lab's tasks/, it is task=cottage.

Attic - Loft
  |      |
Hall  - Den - Shed
"""

from goalgraph import Answer, MoveForm
from goalgraph.agent.tasks.scored import NOT_A_COMMAND, Score, Surroundings, World, listed

WAYS = {
    "Hall": {"north": "Attic", "east": "Den"},
    "Attic": {"south": "Hall", "east": "Loft"},
    "Loft": {"south": "Den", "west": "Attic"},
    "Den": {"north": "Loft", "east": "Shed", "west": "Hall"},
    "Shed": {"west": "Den"},
}


class Cottage(World):
    """`shout` brings down the Den's ceiling, so that nobody can leave it but by the east."""

    rules = ("five_rooms",)
    form = MoveForm(name="command", prompt="Choose.")
    longest_reason = 50

    def __init__(self, setup):
        self.goal, self._room, self._steps, self._fallen = "Roam.", "Hall", 0, False
        self.opening = "You are in the Hall."

    def answer(self, play):
        command = listed(play.message, self.surroundings().commands)
        if command is None:
            return Answer(NOT_A_COMMAND, None, "no_move")
        self._steps += 1
        self._fallen |= command == "shout"
        self._room = WAYS[self._room].get(command.removeprefix("go "), self._room)
        return Answer(f"You are in the {self._room}.", command, "accepted")

    def surroundings(self):
        ways = ["east"] if self._fallen and self._room == "Den" else WAYS[self._room]
        return Surroundings(self._room, tuple(WAYS[self._room]), (*(f"go {way}" for way in ways), "look", "shout"))

    def score(self):
        return Score("cottage", steps=self._steps)

    @classmethod
    def check(cls, setup):
        pass
