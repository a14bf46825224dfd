"""The two kinds of session, each a turn at a time: a player against a keeper, and a chat between agents."""

from collections.abc import Mapping
from random import Random
from typing import Protocol

from goalgraph.agent.character import Character, player_of, speakers_of
from goalgraph.agent.conversation import SCENE
from goalgraph.agent.persona import put_in_words
from goalgraph.agent.player import Player
from goalgraph.agent.records.rows import TurnRow
from goalgraph.agent.records.state import GameState
from goalgraph.agent.settings import AgentSettings
from goalgraph.session import Session
from goalgraph.tasks.registry import CHAT, find_task
from goalgraph.tasks.scored import Reading
from goalgraph.tasks.task import KEEPER, PLAYER, Answer, Line, Play, Task


class Game(Protocol):
    players: list[Player]
    conversation: list[Line]
    solved: bool
    over: bool

    def take_turn(self, turn: int) -> TurnRow: ...


def start_game(session: Session, settings: AgentSettings, saved: GameState | None = None) -> "Chat | KeeperGame":
    """A new game, or the saved one under these settings. Its task, rule and variant must be the same."""
    return Chat(session, settings, saved) if settings.task == CHAT else KeeperGame(session, settings, saved)


def new_task(settings: AgentSettings, rule: str, rng: Random, number: int = 0) -> Task:
    return find_task(settings.task)(settings.task_setup(rule, rng, number))


def opening_lines(task: Task) -> list[Line]:
    return [Line(KEEPER, text) for text in (*(task.documents if isinstance(task, Reading) else ()), task.opening)]


def scene_of(settings: AgentSettings) -> str:
    return settings.scene or f"A conversation between {' and '.join(settings.agents)} begins."


def _player(
    session: Session, settings: AgentSettings, character: Character, game: str, saved: GameState | None
) -> Player:
    return Player(session, settings, character, game, saved.players.get(character.name) if saved else None)


def _open(game: Game, opening: list[Line], saved: GameState | None) -> None:
    game.conversation = list(saved.conversation) if saved and saved.conversation else opening
    for player in game.players:
        player.catch_up(game.conversation)


def _say(game: Game, speaker: str, text: str) -> None:
    for conversation in (game.conversation, *(player.conversation for player in game.players)):
        conversation.append(Line(speaker, text))


class KeeperGame:
    """`plays` are the player's, in order: all that is needed to bring another keeper to the same point."""

    conversation: list[Line]

    def __init__(self, session: Session, settings: AgentSettings, saved: GameState | None = None) -> None:
        rule = session.item["keeper_rule"] if isinstance(session.item, Mapping) else settings.keeper_rule
        self._session = session
        self._settings = settings
        self._rule = rule
        number = session.item if isinstance(session.item, int) else session.replicate
        self._task = new_task(settings, rule, Random(saved.seed) if saved else session.block_rng, number)
        self.players = [_player(session, settings, player_of(self._task, settings), f"{settings.task}/{rule}", saved)]
        self.plays: list[Play] = []
        self.solved = self.over = False
        _open(self, opening_lines(self._task), saved)
        for play in saved.plays if saved else ():
            self._answer(play)

    def take_turn(self, turn: int) -> TurnRow:
        [player], row = self.players, TurnRow(agent=PLAYER, hidden_rule=self._rule)
        play = player.speak(row)
        answer, heard = self.exchange(play)
        row.note_answer(answer, heard)
        player.reflect(play, answer, turn, row)
        return row

    def exchange(self, play: Play) -> tuple[Answer, str]:
        """The keeper's answer to a move, whoever made it, and what the player hears of that answer."""
        _say(self, PLAYER, play.message)
        answer = self._answer(play)
        heard = put_in_words(self._session, self._task, answer, self.conversation, self._settings.context_window)
        _say(self, KEEPER, heard)
        return answer, heard

    def _answer(self, play: Play) -> Answer:
        answer = self._task.answer(play)
        self.plays.append(play)
        if answer.move and (navigator := self.players[0].navigator):
            navigator.note_move(answer.move)
        self.solved, self.over = self.solved or answer.solved, answer.over
        return answer


class Chat:
    """The agents speak in rotation. Nothing is decidable, so a chat is never solved."""

    conversation: list[Line]

    def __init__(self, session: Session, settings: AgentSettings, saved: GameState | None = None) -> None:
        self.players = [_player(session, settings, character, CHAT, saved) for character in speakers_of(settings)]
        self.solved = self.over = False
        _open(self, [Line(SCENE, scene_of(settings))], saved)

    def take_turn(self, turn: int) -> TurnRow:
        player = self.players[(turn - 1) % len(self.players)]
        row = TurnRow(agent=player.character.name)
        play = player.speak(row)
        _say(self, player.character.name, play.message)
        player.reflect(play, None, turn, row)
        return row
