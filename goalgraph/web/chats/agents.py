"""Who is in a chat: making one from presets, and adding, changing and removing its agents."""

from collections.abc import Mapping, Sequence

from goalgraph.agent.graph.names import unused
from goalgraph.errors import BadInputError
from goalgraph.plan.settings import check
from goalgraph.session import Json
from goalgraph.web.chats.agent_graphs import load_graph
from goalgraph.web.chats.chat import Chat
from goalgraph.web.chats.settings.servers import with_server, with_servers
from goalgraph.web.chats.settings.table import checked, refuse_unknown, with_fields
from goalgraph.web.chats.storage.files import new_id
from goalgraph.web.chats.storage.records import Agent, ChatSetup, Mode, Profile, StoredPreset
from goalgraph.web.chats.workspace import Workspace


def edited_profile(workspace: Workspace, old: Profile | None, given: Json, provider: str | None = None) -> Profile:
    """`old`, or a new profile, with the given fields. A model that is named alone is taken to be `provider`'s."""
    refuse_unknown(given, dict(Profile.model_fields))
    old = old or check(Profile, {name: given[name] for name in ("agent_name", "goal") if name in given})
    return with_fields(old, given, workspace.resolver.catalogue, provider)


def new_chat(
    workspace: Workspace,
    preset_ids: Sequence[str],
    graph_ids: Mapping[str, str],
    *,
    mode: Mode | None,
    trusted: bool,
    name: str | None,
    user_name: str | None,
    scene: str | None,
) -> Chat:
    """Without presets it has the starter agents. `graph_ids` gives, by preset, the saved graph that it starts from."""
    if graph_ids.keys() - set(preset_ids):
        raise BadInputError("graph_assignments names a preset that is not in preset_ids.")
    starter = workspace.starter
    mode = mode or ("you_agent" if len(preset_ids) == 1 else "agent_agent")
    setup = starter.with_(chat_mode=mode, agents=[], user_name=user_name or starter.user_name)
    starters = starter.agents[-1:] if mode == "you_agent" else starter.agents
    presets = list(map(workspace.presets.read, preset_ids))
    for profile in presets or starters:
        setup = _joined(setup, profile)
    setup = with_servers(setup, workspace.resolver.catalogue, presets)
    if scene is not None or preset_ids or mode == "you_agent":  # the starter's scene is about its own two agents
        setup = setup.with_(run_settings=setup.run_settings | {"scene": scene or ""})
    graphs = {each: workspace.graphs.named(each) for each in graph_ids.values()}
    name = name or " and ".join(agent.agent_name for agent in setup.agents)[:120]
    chat = workspace.create(checked(setup.with_(chat_name=name), workspace.resolver))
    for preset_id, agent in zip(preset_ids, setup.agents, strict=False):
        if preset_id in graph_ids:
            load_graph(chat, agent.agent_id, *graphs[graph_ids[preset_id]], trusted=trusted)
    return chat


def add_agent(workspace: Workspace, chat: Chat, profile: Profile) -> None:
    """A profile that was made from a preset brings that preset's address."""
    resolver, presets = workspace.resolver, [profile] if isinstance(profile, StoredPreset) else []
    chat.edit(lambda setup: with_servers(checked(_joined(setup, profile), resolver), resolver.catalogue, presets))


def save_preset(workspace: Workspace, preset_id: str | None, given: Json) -> tuple[str, Profile]:
    """Changes a preset, or without an id adds one."""
    old = None if preset_id is None else workspace.presets.read(preset_id)
    preset = with_server(edited_profile(workspace, old, given), old, workspace.resolver.catalogue)
    if preset_id is None:
        return workspace.presets.add(preset), preset
    workspace.presets.replace(preset_id, preset)
    return preset_id, preset


def change_agent(workspace: Workspace, chat: Chat, agent_id: str, given: Json, muted: bool | None) -> None:
    def change(setup: ChatSetup) -> ChatSetup:
        agent = chat.agent(agent_id)
        profile = edited_profile(workspace, agent, given, setup.actor.provider)
        fields = dict(profile) | {"muted": agent.muted if muted is None else muted}
        return checked(_replaced(setup, agent.model_copy(update=fields)), workspace.resolver)

    chat.edit(change)


def set_muted(chat: Chat, agent_id: str, muted: bool | None) -> None:
    """None turns it over."""

    def change(setup: ChatSetup) -> ChatSetup:
        agent = chat.agent(agent_id)
        return _replaced(setup, agent.model_copy(update={"muted": not agent.muted if muted is None else muted}))

    chat.edit(change)


def remove_agent(chat: Chat, agent_id: str) -> None:
    """What it said stays in the conversation."""
    with chat.held(idle=True) as story:
        agent = chat.agent(agent_id)
        if len(story.setup.agents) == 1:
            raise BadInputError("A chat needs an agent. Add another before deleting this one.")
        chat.edit(lambda setup: setup.with_(agents=[each for each in setup.agents if each != agent]))


def _joined(setup: ChatSetup, profile: Profile) -> ChatSetup:
    """One preset may be added twice, so a name that is taken gets a number."""
    taken = {setup.user_name, *(agent.agent_name for agent in setup.agents)}
    name = unused(profile.agent_name[:55], taken) if profile.agent_name in taken else profile.agent_name
    agent = check(Agent, profile.model_dump() | {"agent_id": new_id(), "agent_name": name})
    return setup.with_(agents=[*setup.agents, agent])


def _replaced(setup: ChatSetup, agent: Agent) -> ChatSetup:
    return setup.with_(agents=[agent if each.agent_id == agent.agent_id else each for each in setup.agents])
