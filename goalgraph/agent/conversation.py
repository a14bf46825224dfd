"""The conversation as one agent has heard it, and the part of that which a context window shows."""

from dataclasses import dataclass

from goalgraph.agent.tasks.task import Line

# The speaker of an agent's notes to itself, and of a chat's scene. No agent can have these names.
NOTE, SCENE = "(note)", "(scene)"
# A note, with the number of messages that came before it.
Aside = tuple[int, str]


@dataclass(frozen=True)
class Window:
    lines: list[Line]
    hidden: int


def last_lines(conversation: list[Line], size: int) -> Window:
    """A size of 0 shows everything. A note takes no place, and scrolls away with the message before it."""
    places = [index for index, line in enumerate(conversation) if line.speaker != NOTE]
    hidden = max(0, len(places) - size) if size else 0
    return Window(conversation[places[hidden] :], hidden)


def without_asides(lines: list[Line]) -> list[Line]:
    return [line for line in lines if line.speaker != NOTE]


def asides_in(conversation: list[Line]) -> list[Aside]:
    notes = [(index, line.text) for index, line in enumerate(conversation) if line.speaker == NOTE]
    return [(index - earlier, text) for earlier, (index, text) in enumerate(notes)]


def with_asides(messages: list[Line], asides: list[Aside]) -> list[Line]:
    conversation = list(messages)
    for before, text in reversed(asides):
        conversation.insert(before, Line(NOTE, text))
    return conversation
