"""From a chat's setup to the settings that the agent and the gateway take; and the setup that a newcomer meets."""

from dataclasses import dataclass

from goalgraph.agent.preflight import complete
from goalgraph.agent.settings import MEMORY_ROLE, PERSONA_ROLE, AgentSettings, ChatAgent
from goalgraph.agent.tasks.registry import CHAT, find_task
from goalgraph.agent.tasks.scored import World
from goalgraph.errors import BadInputError, hint
from goalgraph.models.settings import ROLES, ModelSettings
from goalgraph.plan.settings import check
from goalgraph.session import ArmContext, Json
from goalgraph.web.chats.settings.catalogue import Catalogue
from goalgraph.web.chats.settings.defaults import Defaults
from goalgraph.web.chats.settings.fields import named_choices, offered_settings, run_type
from goalgraph.web.chats.settings.inheritance import Inheritance
from goalgraph.web.chats.storage.files import new_id
from goalgraph.web.chats.storage.records import Agent, ChatSetup, ModelChoice

# The panel keeps these while the task is of another kind, where the agent would refuse them.
_FOR_CHATS = ("scene",)
_FOR_KEEPERS = ("keeper_rule", "task_variant", "task_data", "task_goal", "move_guard")
_FOR_WORLDS = ("navigation", "exit_hints", "task_targets")


@dataclass(frozen=True)
class Casting:
    """What one agent plays under. In a chat, `settings.agents` holds it alone."""

    settings: AgentSettings
    models: dict[str, ModelSettings]

    def nested(self) -> Json:
        return self.settings.model_dump(mode="json") | {role: each.model_dump() for role, each in self.models.items()}


class Resolver:
    def __init__(self, defaults: Defaults) -> None:
        self.defaults = defaults.settings
        self.roles = defaults.roles
        self.max_cost = defaults.runner.caps.cost_limit
        self.catalogue = Catalogue(defaults)
        self._known_at_start = named_choices()
        self.offered = offered_settings()
        others = defaults.roles.keys() & {PERSONA_ROLE, MEMORY_ROLE}
        self._other_roles = {role: ModelSettings(**defaults.roles[role]) for role in sorted(others)}

    def run_settings(self, stored: Json) -> Json:
        """Each setting on offer. A chat from before one existed has its default."""
        return {name: stored.get(name, getattr(self.defaults, name)) for name in self.offered}

    def game_settings(self, stored: Json) -> AgentSettings:
        """Checked against the task, with no agents yet. Raises BadInputError."""
        values: Json = self.defaults.model_dump() | self.run_settings(stored) | {"agents": {}}
        given = check(AgentSettings, values)
        self._check_names(given)
        blanks = {name: AgentSettings.model_fields[name].default for name in _unused_in(given.task)}
        settings = given.model_copy(update=blanks)
        return complete(settings, ArmContext(ROLES, (), ())).model_copy(update={"agents": {}, "scene": settings.scene})

    def casting(self, setup: ChatSetup, agent: Agent) -> Casting:
        settings = self.game_settings(setup.run_settings)
        own = {"agents": {agent.agent_name: as_chat_agent(agent)}} if settings.task == CHAT else spans_of(agent)
        models = {"actor": self.model_of(setup, agent), "judge": self.judge_of(setup), **self._other_roles}
        # Copied, not checked: a name here is free text, since it is never part of a file's name.
        return Casting(settings.model_copy(update=own), models)

    def model_of(self, setup: ChatSetup, choice: ModelChoice | None = None) -> ModelSettings:
        """The chat's actor, under whatever `choice` sets."""
        own = choice.model_dump(include=set(ModelChoice.model_fields), exclude_none=True) if choice else {}
        return self.catalogue.block(setup.actor.model_copy(update=own), "actor", setup.automatic_in("actor"))

    def judge_of(self, setup: ChatSetup) -> ModelSettings:
        """Whatever its model, what the judge leaves blank is as the agents'."""
        if not setup.judge.model:
            return self.model_of(setup, setup.judge)
        return Inheritance(setup, self.catalogue).model()

    def _check_names(self, settings: AgentSettings) -> None:
        """A study may name a file or a module in some of these. A request may only pick from a list."""
        for name, known in self._known_at_start.items():  # looking again for those added since is slow
            if (value := getattr(settings, name)) not in known and value not in (valid := named_choices()[name]):
                raise BadInputError(f"There is no {name} '{value}'. {hint(value, valid)}")
        task, rule = run_type(settings.task, self.defaults), settings.keeper_rule
        if task.error:
            raise BadInputError(f"{task.error} A task's data is named at the start: goalgraph serve task_data=PATH.")
        if task.rules and rule and rule not in task.rules:
            raise BadInputError(f"{task.name} has no keeper_rule '{rule}'. {hint(rule, task.rules)}")


def _unused_in(task: str) -> tuple[str, ...]:
    if task == CHAT:
        return _FOR_KEEPERS + _FOR_WORLDS
    return _FOR_CHATS if issubclass(find_task(task), World) else _FOR_CHATS + _FOR_WORLDS


def as_chat_agent(agent: Agent) -> ChatAgent:
    return ChatAgent(**agent.model_dump(include=set(ChatAgent.model_fields)))


def spans_of(agent: Agent) -> Json:
    return agent.model_dump(include={"persistence", "patience"}, exclude_none=True)


def starter_setup(resolver: Resolver) -> ChatSetup:
    """The agents of a study's chat, under the settings that the app started with."""
    game = resolver.game_settings({})
    own = resolver.defaults.model_dump(include={"agents", "scene"})
    talk = complete(check(AgentSettings, own | {"task": CHAT}), ArmContext(ROLES, (), ()))
    agents = [
        check(Agent, each.model_dump() | {"agent_id": new_id(), "agent_name": name})
        for name, each in talk.agents.items()
    ]
    actor, judge, automatic = resolver.catalogue.first_choices()
    return ChatSetup(
        chat_name=" and ".join(talk.agents)[:120],
        chat_mode="agent_agent",
        seed=0,
        agents=agents,
        run_settings=resolver.run_settings({"scene": talk.scene, "keeper_rule": game.keeper_rule}),
        actor=actor,
        judge=judge,
        automatic=automatic,
        servers=[],
    )
