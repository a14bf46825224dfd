"""A TextWorld game as a task."""

from pathlib import Path

from goalgraph._util.hashes import digest
from goalgraph.agent.tasks.scored import NOT_A_COMMAND, Score, SetupWithTargets, Surroundings, World, listed
from goalgraph.agent.tasks.task import Answer, MoveForm, Play, Setup
from goalgraph.agent.tasks.text_games import library
from goalgraph.agent.tasks.text_games.engine import Engine
from goalgraph.agent.tasks.text_games.files import GameFile, game_files
from goalgraph.agent.tasks.text_games.targets import TIDYING_GOAL, share_tidied, targets_of

_SEEDS = 10**9
_ANY_GOAL = "Explore, read what you find, and score all the points that the game has."
_COOKING = "Grill with the BBQ, fry with the stove, roast with the oven, cut with the knife. A wrong step loses."


class TextWorld(World):
    """Play a TextWorld game: one made from the block's seed, or those that task_data names."""

    rules = ("hunt", "hunt_easy", "hunt_hard", "cook", "cook_easy", "cook_hard", "clean")
    form = MoveForm(name="command", prompt="Choose one command.")
    longest_reason = 120

    def __init__(self, setup: Setup) -> None:
        if setup.data is None:
            seed = setup.rng.randrange(_SEEDS)
            self._name, story = f"{setup.rule}-{seed}", library.generated(setup.rule, seed)
        else:
            self._name, story = setup.rule, library.compiled(GameFile.read(game_files(setup.data)[setup.rule]))
        game = GameFile.read(story)
        self._targets = targets_of(game, _targets_file(setup))
        self._engine = engine = Engine(story)
        self._placed_at_first = engine.placements
        self._steps, self._best = 0, 0.0
        objective = engine.objective or (TIDYING_GOAL if self._targets else _ANY_GOAL)
        self.goal = f"{objective} {_COOKING}" if "recipe" in game.metadata else objective
        self.opening = engine.text

    def answer(self, play: Play) -> Answer:
        # Nothing else may reach the interpreter, which would obey `save` or `script` by writing a file.
        command = None if self._over else listed(play.message, self._engine.commands)
        if command is None:
            text = "The game is over." if self._over else NOT_A_COMMAND
            return Answer(text, None, "no_move", over=self._over)
        self._engine.step(command)
        self._steps += 1
        advanced, self._best = self._share > self._best, max(self._best, self._share)
        if self._engine.lost:
            return Answer(self._engine.text, command, "rejected", over=True)
        return Answer(self._engine.text, command, "accepted", advanced=advanced, solved=self._won, over=self._over)

    def surroundings(self) -> Surroundings:
        return Surroundings(self._engine.room, self._engine.exits, self._engine.commands)

    def score(self) -> Score:
        return Score(self._name, score=self._share, steps=self._steps, won=self._won)

    @classmethod
    def check(cls, setup: Setup) -> None:
        if setup.data is not None:
            game = GameFile.read(game_files(setup.data)[setup.rule])
            library.compiled(game)
            targets_of(game, _targets_file(setup))
        elif _targets_file(setup):
            raise ValueError("task_targets is for a game that task_data names. A generated game has its own.")

    @classmethod
    def rules_in(cls, data: Path | None) -> tuple[str, ...]:
        library.textworld_version()
        return cls.rules if data is None else tuple(game_files(data))

    @classmethod
    def data_digest(cls, data: Path) -> str:
        return digest({name: GameFile.read(path).sha256 for name, path in game_files(data).items()})

    @property
    def _share(self) -> float:
        if self._targets:
            return share_tidied(self._targets, self._placed_at_first, self._engine.placements)
        return self._engine.share_of_points

    @property
    def _won(self) -> bool:
        return self._share == 1 if self._targets else self._engine.won

    @property
    def _over(self) -> bool:
        return self._won or self._engine.lost


def _targets_file(setup: Setup) -> Path | None:
    return setup.targets if isinstance(setup, SetupWithTargets) else None
