"""The two kinds of session, each a turn at a time: a player against a keeper, and a chat between agents."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from random import Random

from goalgraph.agent import prompts, replies
from goalgraph.agent.answer import answer_in
from goalgraph.agent.character import Character, player_of, speakers_of
from goalgraph.agent.conversation import SCENE, last_lines
from goalgraph.agent.player import Player
from goalgraph.agent.records.rows import TurnRow
from goalgraph.agent.records.state import GameState
from goalgraph.agent.settings import PERSONA_ROLE, AgentSettings, own_or_actor
from goalgraph.agent.tasks.registry import CHAT, find_task
from goalgraph.agent.tasks.scored import Reading
from goalgraph.agent.tasks.task import KEEPER, PLAYER, Answer, Line, Play, Task
from goalgraph.session import Session


class Game(ABC):
    """`name` tells a graph that is carried on whether it was made in the same game."""

    def __init__(
        self,
        session: Session,
        settings: AgentSettings,
        saved: GameState | None,
        name: str,
        characters: list[Character],
        opening: list[Line],
    ) -> None:
        states = saved.players if saved else {}
        self.players = [Player(session, settings, each, name, states.get(each.name)) for each in characters]
        self.conversation = list(saved.conversation) if saved and saved.conversation else opening
        self.solved = self.over = False
        for player in self.players:
            player.catch_up(self.conversation)

    @abstractmethod
    def take_turn(self, turn: int) -> TurnRow: ...

    def _say(self, speaker: str, text: str) -> None:
        for conversation in (self.conversation, *(player.conversation for player in self.players)):
            conversation.append(Line(speaker, text))


def start_game(session: Session, settings: AgentSettings, saved: GameState | None = None) -> Game:
    """A new game, or the saved one under these settings. Its task, rule and variant must be the same."""
    return Chat(session, settings, saved) if settings.task == CHAT else KeeperGame(session, settings, saved)


def new_task(settings: AgentSettings, rule: str, rng: Random, number: int = 0) -> Task:
    return find_task(settings.task)(settings.task_setup(rule, rng, number))


def opening_lines(task: Task) -> list[Line]:
    return [Line(KEEPER, text) for text in (*(task.documents if isinstance(task, Reading) else ()), task.opening)]


def scene_of(settings: AgentSettings) -> str:
    return settings.scene or f"A conversation between {' and '.join(settings.agents)} begins."


class KeeperGame(Game):
    """`plays` are the player's, in order: all that is needed to bring another keeper to the same point."""

    def __init__(self, session: Session, settings: AgentSettings, saved: GameState | None = None) -> None:
        rule = session.item["keeper_rule"] if isinstance(session.item, Mapping) else settings.keeper_rule
        self._session = session
        self._settings = settings
        self._rule = rule
        number = session.item if isinstance(session.item, int) else session.replicate
        self._task = new_task(settings, rule, Random(saved.seed) if saved else session.block_rng, number)
        characters = [player_of(self._task, settings)]
        super().__init__(session, settings, saved, f"{settings.task}/{rule}", characters, opening_lines(self._task))
        self.plays: list[Play] = []
        for play in saved.plays if saved else ():
            self._answer(play)

    def take_turn(self, turn: int) -> TurnRow:
        [player], row = self.players, TurnRow(agent=PLAYER, hidden_rule=self._rule)
        play = player.speak(row)
        answer, heard = self.exchange(play)
        row.note_answer(answer, heard)
        row.note_likeness(player.inherited_proofs)
        player.reflect(play, answer, turn, row)
        return row

    def exchange(self, play: Play) -> tuple[Answer, str]:
        """The keeper's answer to a move, whoever made it, and what the player hears of that answer."""
        self._say(PLAYER, play.message)
        answer = self._answer(play)
        heard = put_in_words(self._session, self._task, answer, self.conversation, self._settings.context_window)
        self._say(KEEPER, heard)
        return answer, heard

    def _answer(self, play: Play) -> Answer:
        answer = self._task.answer(play)
        self.plays.append(play)
        if answer.move and (navigator := self.players[0].navigator):
            navigator.note_move(answer.move)
        self.solved, self.over = self.solved or answer.solved, answer.over
        return answer


class Chat(Game):
    """The agents speak in rotation. Nothing is decidable, so a chat is never solved."""

    def __init__(self, session: Session, settings: AgentSettings, saved: GameState | None = None) -> None:
        super().__init__(session, settings, saved, CHAT, speakers_of(settings), [Line(SCENE, scene_of(settings))])

    def take_turn(self, turn: int) -> TurnRow:
        player = self.players[(turn - 1) % len(self.players)]
        row = TurnRow(agent=player.character.name)
        play = player.speak(row)
        self._say(player.character.name, play.message)
        player.reflect(play, None, turn, row)
        return row


def put_in_words(session: Session, task: Task, answer: Answer, conversation: list[Line], window: int) -> str:
    """A model plays the task's counterpart, such as a patient. It words the facts; the keeper owns them."""
    spoken = answer.spoken
    if spoken and task.persona:
        heard = last_lines(conversation, 0 if task.persona_remembers else window)
        messages = prompts.persona_messages(task.persona, heard, spoken)
        reply = session.ask(own_or_actor(session, PERSONA_ROLE), messages, schema=replies.persona_schema(len(spoken)))
        spoken = replies.read_speech(answer_in(reply)) or spoken
    return f"{spoken} {answer.text}".strip()
