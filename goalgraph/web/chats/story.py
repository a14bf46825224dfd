"""What a chat's steps come to: the game in hand, as its agents have heard it."""

import time
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from random import Random
from typing import Any

from goalgraph.agent.conversation import SCENE
from goalgraph.agent.games import new_task, opening_lines, scene_of
from goalgraph.agent.graph.transfer import as_donor
from goalgraph.agent.records.state import GameState, GraphState, PlayerState
from goalgraph.agent.tasks.registry import CHAT
from goalgraph.agent.tasks.task import KEEPER, PLAYER, Line, Task
from goalgraph.errors import BadInputError
from goalgraph.session import Json, plain
from goalgraph.web.chats.settings.resolver import Resolver, as_chat_agent
from goalgraph.web.chats.storage.changes import changes_between
from goalgraph.web.chats.storage.files import writable
from goalgraph.web.chats.storage.records import Agent, ChatSetup, Message, Step, is_spoken


@dataclass(frozen=True)
class Story:
    """A chat at one moment. `players` has the stored state of each agent, by its id."""

    setup: ChatSetup
    steps: list[Step]
    players: Json
    resolver: Resolver

    @cached_property
    def settings(self) -> Json:
        return self.resolver.run_settings(self.setup.run_settings)

    @property
    def has_keeper(self) -> bool:
        return bool(self.settings["task"] != CHAT)

    @property
    def game(self) -> list[str]:
        """When one of these changes, a new game begins."""
        names = ("task", "keeper_rule", "task_variant", "order_salt") if self.has_keeper else ("task",)
        return [self.settings[name] for name in names]

    @cached_property
    def spoken(self) -> list[Step]:
        """The steps of the game in hand in which something was said."""
        return self._spoken_in(self.game)

    @property
    def seed(self) -> int:
        if self.spoken:
            return self.spoken[0].seed
        return self.setup.seed if self.setup.actor.seed is None else self.setup.actor.seed

    @property
    def turns(self) -> int:
        return next((step.turn.number for step in reversed(self.steps) if step.turn), 0)

    @property
    def solved(self) -> bool:
        return any(step.solved for step in self.spoken)

    @property
    def over(self) -> bool:
        return any(step.over for step in self.spoken)

    @property
    def turns_since_play(self) -> int:
        playing = self.setup.playing
        return sum(step.turn is not None for step in self.steps[playing.from_step :]) if playing else 0

    @property
    def turns_planned(self) -> int:
        """Those that Play asked for, less the answers of agents that have been muted or removed since."""
        playing = self.setup.playing
        if playing and playing.once_each:
            waiting = sum(map(self._may_speak, self.setup.agents))
            return min(playing.turns, max(1, self.turns_since_play + waiting))
        return playing.turns if playing else 0

    @property
    def turn_is_due(self) -> bool:
        playing = self.setup.playing
        if playing is None or playing.stopped or self.over:
            return False
        just_solved = any(step.solved for step in self.steps[playing.from_step :])
        return self.turns_since_play < self.turns_planned and not (just_solved and self.settings["stop_on_solve"])

    def next_agent(self) -> Agent | None:
        """Unmuted agents take turns. A keeper has one player, who is the first of them."""
        ids = [agent.agent_id for agent in self.setup.agents]
        said = (each for step in reversed(self.spoken) for each in step.messages if each.kind == "agent")
        last = next((each.agent_id for each in said if each.agent_id in ids), None)
        after = 0 if last is None or self.has_keeper else ids.index(last) + 1
        unmuted = [each for each in self.setup.agents[after:] + self.setup.agents[:after] if not each.muted]
        return next(iter([*filter(self._may_speak, unmuted), *unmuted] if self.turn_is_due else unmuted), None)

    def opening(self) -> list[Message]:
        """The game's first lines, until a step has stored them."""
        if self.spoken:
            return []
        if self.has_keeper:
            return [Message(kind="keeper", speaker="Keeper", text=line.text) for line in opening_lines(self._task)]
        return [Message(kind="scene", speaker="Scene", text=self._scene())]

    def goal_of(self, agent: Agent) -> str:
        return self._task.goal if self.has_keeper else agent.goal

    def name_in_game(self, agent: Agent) -> str:
        return PLAYER if self.has_keeper else agent.agent_name

    def state_of(self, agent_id: str) -> PlayerState:
        return PlayerState.model_validate(self._players_now.get(agent_id, {}))

    def game_state(self, agent: Agent) -> GameState:
        if self.over:
            raise BadInputError("This game is over. Undo a turn, reset the chat, or choose another task or rule.")
        said = [*self.opening(), *(message for step in self.spoken for message in step.messages)]
        names = {each.agent_id: each.agent_name for each in self.setup.agents}
        return GameState(
            seed=self.seed,
            conversation=[Line(self._speaker(each, names), each.text) for each in said],
            plays=[play for step in self.spoken for play in step.plays],
            players={self.name_in_game(agent): self.state_of(agent.agent_id)},
        )

    def next_step(self, messages: list[Message], states: dict[str, PlayerState], **fields: Any) -> Step:
        """`states` are those that the step changes."""
        players = self._players_now | {agent_id: _as_stored(state) for agent_id, state in states.items()}
        return Step(
            time=round(time.time(), 3),
            game=self.game,
            seed=self.seed,
            messages=[*(self.opening() if is_spoken(messages) else ()), *messages],
            changes=changes_between(self.players, players),
            **fields,
        )

    def _may_speak(self, agent: Agent) -> bool:
        """In the turns that are due."""
        playing = self.setup.playing
        steps = self.steps[playing.from_step :] if playing and playing.once_each else []
        return not agent.muted and all(
            each.agent_id != agent.agent_id for step in steps if step.turn for each in step.messages
        )

    @cached_property
    def _task(self) -> Task:
        settings = self.resolver.game_settings(self.settings)
        return new_task(settings, settings.keeper_rule, Random(self.seed))

    @cached_property
    def _players_now(self) -> Json:
        """Of an earlier game, only the graphs can carry over, and what was checked there is not checked here."""
        if not self.steps or self.steps[-1].game == self.game or not self._spoken_in(self.steps[-1].game):
            return self.players
        carried = {}
        for agent_id, state in self.players.items() if self.settings["carry_graph"] else ():
            graph = as_donor(GraphState.model_validate(state["graph"]).restored(), trusted=False)
            carried[agent_id] = _as_stored(PlayerState(graph=GraphState.of(graph)))
        return carried

    def _spoken_in(self, game: list[str]) -> list[Step]:
        latest = takewhile(lambda step: step.game == game, reversed(self.steps))
        return [step for step in latest if is_spoken(step.messages)][::-1]

    def _scene(self) -> str:
        agents = {each.agent_name: as_chat_agent(each) for each in self.setup.agents}
        if self.setup.chat_mode == "you_agent" or len(agents) == 1:
            other = self.setup.user_name if self.setup.chat_mode == "you_agent" else "the narrator"
            agents = {other: next(iter(agents.values()))} | agents
        return scene_of(self.resolver.game_settings(self.settings).model_copy(update={"agents": agents}))

    def _speaker(self, message: Message, names: dict[str, str]) -> str:
        """By today's names, so that an agent that was renamed still knows its own lines."""
        if message.kind == "agent":
            return PLAYER if self.has_keeper else names.get(message.agent_id or "", message.speaker)
        if message.kind == "user" and not self.has_keeper:
            return self.setup.user_name
        return KEEPER if message.kind == "keeper" else SCENE


def _as_stored(state: PlayerState) -> Json:
    stored: Json = writable(plain(state.model_dump()))
    return stored
