"""The chat that a newcomer meets."""

from goalgraph.agent.planning.preflight import complete
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.tasks.registry import CHAT
from goalgraph.models.settings import ROLES
from goalgraph.plan.settings import check
from goalgraph.session import Planning
from goalgraph.web.chats.settings.resolving import Resolver
from goalgraph.web.chats.storage.files import new_id
from goalgraph.web.chats.storage.records import Agent, Setup


def starter_setup(resolver: Resolver) -> Setup:
    """The agents of a study's chat, under the settings that the app started with."""
    game = resolver.game_settings({})
    own = resolver.defaults.model_dump(include={"agents", "scene"})
    talk = complete(check(AgentSettings, own | {"task": CHAT}), Planning(ROLES, (), ()))
    agents = [
        check(Agent, each.model_dump() | {"agent_id": new_id(), "agent_name": name})
        for name, each in talk.agents.items()
    ]
    actor, judge = resolver.catalogue.first_choices()
    return Setup(
        chat_name=" and ".join(talk.agents)[:120],
        chat_mode="agent_agent",
        seed=0,
        agents=agents,
        run_settings=resolver.run_settings({"scene": talk.scene, "keeper_rule": game.keeper_rule}),
        actor=actor,
        judge=judge,
        servers=[],
    )
