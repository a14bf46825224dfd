"""Reading a conversation as a scripted player does."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from goalgraph.agent.tasks.task import KEEPER, PLAYER, Line


def exchanges(conversation: Sequence[Line]) -> Iterator[tuple[str, str]]:
    """Each of the player's messages with the keeper's reply, whatever anyone else said in between."""
    for said, reply in pairwise(line for line in conversation if line.speaker in (PLAYER, KEEPER)):
        if said.speaker == PLAYER and reply.speaker == KEEPER:
            yield said.text, reply.text
