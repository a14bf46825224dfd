"""Routes: a chat's agents, and the library of presets."""

from fastapi import APIRouter
from pydantic import BaseModel

from goalgraph.errors import BadInputError
from goalgraph.plan.settings import check
from goalgraph.session import Json
from goalgraph.web.api.bodies import Fields, Table, with_schema
from goalgraph.web.api.current import CurrentChat, TheWorkspace
from goalgraph.web.api.views import AgentView, ChatView, Done, agents_of, view_of
from goalgraph.web.chats import agents
from goalgraph.web.chats.storage.records import Profile

router = APIRouter(tags=["Agents"])

_PROFILE = Profile.model_json_schema()["properties"]
_ID = {"type": "string"}
_OF_AN_AGENT = {"agent_id": _ID, "muted": {"type": "boolean"}}


class Preset(Profile):
    preset_id: str


class Presets(BaseModel):
    """`unreadable` says, by id, why a preset cannot be read. It can still be deleted."""

    presets: list[Preset]
    unreadable: dict[str, str]


class Agents(BaseModel):
    agents: list[AgentView]


class OneAgent(Fields):
    agent_id: str


class Muting(OneAgent):
    muted: bool | None = None


@router.get("/get_agents")
def get_agents(chat: CurrentChat) -> Agents:
    """The chat's agents, in the order that they speak."""
    with chat.held() as story:
        return Agents(agents=agents_of(story))


@router.post("/add_agent", openapi_extra=with_schema({"preset_id": _ID} | _PROFILE))
def add_agent(workspace: TheWorkspace, chat: CurrentChat, body: Table) -> ChatView:
    """Add a preset, or a new agent with at least a name and a goal. Other fields are laid over a preset's."""
    preset = workspace.presets.read(str(body["preset_id"])) if body.get("preset_id") else None
    profile = agents.edited_profile(workspace, preset, _editable(body), chat.setup.actor.provider)
    agents.add_agent(workspace, chat, profile)
    return view_of(chat)


@router.post("/save_agent_settings", openapi_extra=with_schema(_OF_AN_AGENT | _PROFILE, ("agent_id",)))
def save_agent_settings(workspace: TheWorkspace, chat: CurrentChat, body: Table) -> ChatView:
    """Change the fields that are given. Null makes one follow the chat again."""
    if not body.get("agent_id"):
        raise BadInputError("'agent_id' needs a value. /get_agents lists them.")
    muting = check(Muting, {name: body.get(name) for name in Muting.model_fields})
    agents.change_agent(workspace, chat, muting.agent_id, _editable(body), muting.muted)
    return view_of(chat)


@router.post("/delete_agent")
def delete_agent(chat: CurrentChat, body: OneAgent) -> ChatView:
    """Take an agent out of the chat. What it said stays."""
    agents.remove_agent(chat, body.agent_id)
    return view_of(chat)


@router.post("/toggle_agent_mute")
def toggle_agent_mute(chat: CurrentChat, body: Muting) -> ChatView:
    """Mute or unmute an agent. Without `muted`, it turns over."""
    agents.set_muted(chat, body.agent_id, body.muted)
    return view_of(chat)


@router.get("/api/agent_library")
def list_presets(workspace: TheWorkspace) -> Presets:
    """Every preset, by name."""
    presets = [Preset(**dict(each), preset_id=key) for key, each in workspace.presets.all().items()]
    return Presets(presets=presets, unreadable=workspace.unreadable_presets())


@router.post("/api/agent_library", openapi_extra=with_schema(_PROFILE, ("agent_name", "goal")))
def create_preset(workspace: TheWorkspace, body: Table) -> Preset:
    """Add a preset to the library."""
    preset_id, profile = agents.save_preset(workspace, None, _editable(body))
    return Preset(**dict(profile), preset_id=preset_id)


@router.put("/api/agent_library/{preset_id}", openapi_extra=with_schema(_PROFILE))
def update_preset(workspace: TheWorkspace, preset_id: str, body: Table) -> Preset:
    """Change the fields that are given. Agents that were made from the preset stay as they are."""
    _, profile = agents.save_preset(workspace, preset_id, _editable(body))
    return Preset(**dict(profile), preset_id=preset_id)


@router.delete("/api/agent_library/{preset_id}")
def delete_preset(workspace: TheWorkspace, preset_id: str) -> Done:
    """Take a preset out of the library."""
    workspace.presets.delete(preset_id)
    return Done()


def _editable(body: Json) -> Json:
    """An agent or a preset may be sent back whole, as it was shown."""
    shown_only = {*AgentView.model_fields, *Preset.model_fields} - set(Profile.model_fields)
    return {name: value for name, value in body.items() if name not in shown_only}
