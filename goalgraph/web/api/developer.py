"""Routes: what the Developer page shows."""

from fastapi import APIRouter
from pydantic import BaseModel

from goalgraph.session import Json
from goalgraph.web.api.current import CurrentChat, TheWorkspace
from goalgraph.web.api.views import Done

router = APIRouter(tags=["Developer"])


class Logs(BaseModel):
    logs: list[str]


@router.get("/api/state")
def state(chat: CurrentChat) -> Json:
    """The chat as it is stored: its setup, each agent's state, and its messages. Its shape may change."""
    with chat.held() as story:
        return {
            "session_id": chat.id,
            "setup": story.setup.model_dump(),
            "agents": {agent.agent_id: chat.state_of(agent.agent_id).model_dump() for agent in story.setup.agents},
            "messages": [message.model_dump() for step in story.steps for message in step.messages],
        }


@router.get("/logs")
def logs(workspace: TheWorkspace) -> Logs:
    """The server's last 2,000 entries, the oldest first."""
    return Logs(logs=workspace.log.lines())


@router.post("/clear_logs")
def clear_logs(workspace: TheWorkspace) -> Done:
    """Empty the log."""
    workspace.log.clear()
    return Done()
