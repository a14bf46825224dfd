"""The two kinds of session, each a turn at a time: a player against a keeper, and a chat between agents."""

from collections.abc import Mapping
from typing import Protocol

from goalgraph.agent.character import player_of, speakers_of
from goalgraph.agent.conversation import SCENE
from goalgraph.agent.persona import put_in_words
from goalgraph.agent.player import Player
from goalgraph.agent.rows import TurnRow
from goalgraph.agent.settings import AgentSettings
from goalgraph.session import Session
from goalgraph.tasks.registry import CHAT, find_task
from goalgraph.tasks.task import KEEPER, PLAYER, Line, Setup


class Game(Protocol):
    players: list[Player]
    conversation: list[Line]
    solved: bool
    over: bool

    def take_turn(self, turn: int) -> TurnRow: ...


def start_game(session: Session, settings: AgentSettings) -> Game:
    return Chat(session, settings) if settings.task == CHAT else KeeperGame(session, settings)


def _say(game: Game, speaker: str, text: str) -> None:
    for conversation in (game.conversation, *(player.conversation for player in game.players)):
        conversation.append(Line(speaker, text))


class KeeperGame:
    def __init__(self, session: Session, settings: AgentSettings) -> None:
        rule = session.item["keeper_rule"] if isinstance(session.item, Mapping) else settings.keeper_rule
        setup = Setup(rule, session.block_rng, settings.task_variant, settings.order_salt, settings.data_folder)
        self._session = session
        self._settings = settings
        self._rule = rule
        self._task = find_task(settings.task)(setup)
        self.players = [Player(session, settings, player_of(self._task, settings), f"{settings.task}/{rule}")]
        self.conversation: list[Line] = []
        self.solved = self.over = False
        _say(self, KEEPER, self._task.opening)

    def take_turn(self, turn: int) -> TurnRow:
        [player], row = self.players, TurnRow(agent=PLAYER, hidden_rule=self._rule)
        play = player.speak(row)
        _say(self, PLAYER, play.message)
        answer = self._task.answer(play)
        heard = put_in_words(self._session, self._task, answer, self.conversation, self._settings.context_window)
        _say(self, KEEPER, heard)
        row.note_answer(answer, heard)
        player.reflect(play, answer, turn, row)
        self.solved, self.over = self.solved or answer.solved, answer.over
        return row


class Chat:
    """The agents speak in rotation. Nothing is decidable, so a chat is never solved."""

    def __init__(self, session: Session, settings: AgentSettings) -> None:
        self.players = [Player(session, settings, character, CHAT) for character in speakers_of(settings)]
        self.conversation: list[Line] = []
        self.solved = self.over = False
        _say(self, SCENE, settings.scene or f"A conversation between {' and '.join(settings.agents)} begins.")

    def take_turn(self, turn: int) -> TurnRow:
        player = self.players[(turn - 1) % len(self.players)]
        row = TurnRow(agent=player.character.name)
        play = player.speak(row)
        _say(self, player.character.name, play.message)
        player.reflect(play, None, turn, row)
        return row
