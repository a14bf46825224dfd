from goalgraph import Answer, MoveForm, Play, Task


class HotCold(Task):
    """Find a hidden number, told only higher or lower."""

    rules = ("small_range", "large_range")
    form = MoveForm(name="guess", pattern=r"^[0-9]{1,3}$", prompt="Guess the number.")

    def __init__(self, setup):
        self._number = setup.rng.randint(1, 20 if setup.rule == "small_range" else 500)
        self._found = False
        self.goal = "Find the keeper's number, from 1 to 500. It answers each guess with higher or lower."
        self.opening = "I have my number."

    def answer(self, play):
        guess = play.message.strip()
        if not (guess.isdecimal() and len(guess) <= 3):
            return Answer("Say one number.", None, "no_move")
        if int(guess) != self._number:
            return Answer("Higher." if int(guess) < self._number else "Lower.", guess, "rejected")
        first, self._found = not self._found, True
        return Answer("That is it.", guess, "accepted", advanced=first, solved=first)

    @classmethod
    def solve(cls, goal, conversation):
        pairs = list(zip(conversation[1::2], conversation[2::2], strict=True))
        low = max([int(said.text) for said, reply in pairs if reply.text == "Higher."], default=0)
        high = min([int(said.text) for said, reply in pairs if reply.text == "Lower."], default=501)
        return Play(str((low + high) // 2))
