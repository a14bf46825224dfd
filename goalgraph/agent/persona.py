"""A model in the part of a task's counterpart, such as a patient. It words the facts; the keeper owns them."""

from goalgraph.agent import prompting, replies
from goalgraph.agent.conversation import last_lines
from goalgraph.agent.roles import PERSONA_ROLE, own_or_actor
from goalgraph.agent.tasks.task import Answer, Line, Task
from goalgraph.session import Session


def put_in_words(session: Session, task: Task, answer: Answer, conversation: list[Line], window: int) -> str:
    """What the player hears in answer to the conversation's last line."""
    spoken = answer.spoken
    if spoken and task.persona:
        heard = last_lines(conversation, 0 if task.persona_remembers else window)
        messages = prompting.persona_messages(task.persona, heard, spoken)
        reply = session.ask(own_or_actor(session, PERSONA_ROLE), messages, schema=replies.persona_schema(len(spoken)))
        spoken = replies.read_speech(reply.text) or spoken
    return f"{spoken} {answer.text}".strip()
