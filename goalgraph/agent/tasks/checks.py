"""`check_task`: the tests that every task should pass."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from goalgraph.agent.tasks.task import KEEPER, PLAYER, Answer, Line, Play, Setup, Task, rules_of

Strategy = Callable[[str, Sequence[Line]], Play]
_IDLE_TURNS = 6
_IDLE_MESSAGES = ("", "Hmm.", '"This is only a small test."', "?" * 500, "\u00e9\u4e2d\x00 {0} %s <b>")


@dataclass(frozen=True)
class Game:
    task: Task
    conversation: list[Line]
    answers: list[Answer]

    @property
    def solved(self) -> bool:
        return any(answer.solved for answer in self.answers)


def play_game(task: Task, strategy: Strategy, max_turns: int = 40) -> Game:
    """Play with no model: a persona's part is shown as the keeper wrote it."""
    game = Game(task, [Line(KEEPER, task.opening)], [])
    while len(game.answers) < max_turns and not game.solved and not any(each.over for each in game.answers):
        play = strategy(task.goal, tuple(game.conversation))
        answer = task.answer(play)
        game.answers.append(answer)
        game.conversation.extend([Line(PLAYER, play.message), Line(KEEPER, f"{answer.spoken} {answer.text}".strip())])
    return game


def check_task(task: type[Task], *, data: Path | None = None, seeds: int = 3, max_turns: int = 40) -> None:
    """Check every rule and variant of a task.

    The task must play the same game twice from one seed; its `solve` must win within `max_turns` and an idle
    player must not; and nothing that a player is shown may name the hidden rule, unless it names it whichever
    rule is hidden, as a list of candidates does.

    Args:
        task: The class to check.
        data: What `task_data` would name, for a task that reads data.
        seeds: How many games to draw for each rule and variant.
        max_turns: The turns that `solve` has to win in.

    Raises:
        AssertionError: At the first fault, with its rule, variant and seed.
    """
    try:
        rules = rules_of(task, data)
    except ValueError as error:
        raise AssertionError(error) from None
    for variant in ("", *task.variants):
        for seed in range(seeds):
            for rule in rules:

                def start(rule: str = rule, seed: int = seed, variant: str = variant) -> Task:
                    return task(Setup(rule, Random(seed), variant, data=data))

                label = f"{task.__name__} (rule {rule}, variant '{variant}', seed {seed})"
                _check_play(start, label, max_turns)
                _check_secrecy(start, rule, rules, label, max_turns)


def _check_play(start: Callable[[], Task], label: str, max_turns: int) -> None:
    first, second = (play_game(task, type(task).solve, max_turns) for task in (start(), start()))
    _require(
        (_briefing(first.task), first.answers) == (_briefing(second.task), second.answers),
        f"{label} is not deterministic: draw only from setup.rng",
    )
    _require(first.solved, f"{label} was not solved by its own solve() in {max_turns} turns")
    _require(not play_game(start(), _idle, _IDLE_TURNS).solved, f"{label} was solved by a player that did not try")


def _check_secrecy(start: Callable[..., Task], rule: str, rules: Sequence[str], label: str, max_turns: int) -> None:
    if _names(_briefing(start()), rule):
        public = len(rules) > 1 and all(_names(_briefing(start(other)), rule) for other in rules)
        _require(public, f"{label} leaks its rule in its goal, opening, claim_help or persona")
    for strategy in (_idle, type(start()).solve):
        game = play_game(start(), strategy, max_turns)
        said = ""
        for play, answer in zip(game.conversation[1::2], game.answers, strict=True):
            said += f"\n{play.text}"
            shown = f"{answer.spoken}\n{answer.text}\n{answer.next_aim}"
            leaks = _names(shown, rule) and not _names(said, rule) and not answer.solved
            _require(not leaks, f"{label} leaks its rule in the answer {shown.strip()!r}")


def _briefing(task: Task) -> str:
    return "\n".join([task.goal, task.opening, task.claim_help, task.persona, task.form.prompt])


def _names(text: str, rule: str) -> bool:
    """Whether `text` has the rule's name, with spaces or underscores, in any case."""
    name = r"[\W_]+".join(map(re.escape, re.findall(r"[^\W_]+", rule)))
    return re.search(rf"(?<![^\W_]){name}(?![^\W_])", text, re.IGNORECASE) is not None


def _idle(goal: str, conversation: Sequence[Line]) -> Play:
    return Play(_IDLE_MESSAGES[len(conversation) // 2 % len(_IDLE_MESSAGES)])


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)
