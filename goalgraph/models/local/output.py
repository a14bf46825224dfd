"""The tokens of a reply so far: where its thinking ends, and whether its answer has reached a stop."""

from collections.abc import Sequence
from enum import Enum, auto

from llguidance import LLTokenizer
from torch import Tensor

from goalgraph.models.local.template import CLOSING, OPENING
from goalgraph.session import Json


class Phase(Enum):
    UNDECIDED = auto()  # the model may yet open its thinking
    THINKING = auto()
    ANSWERING = auto()


class Output:
    """Positions are in bytes, since a tag or a stop may be spelt in several tokens, or end inside one."""

    def __init__(self, vocabulary: LLTokenizer, phase: Phase, *, constrained: bool) -> None:
        self.tokens: list[int] = []
        self.phase = phase
        self._vocabulary = vocabulary
        self._constrained = constrained
        self._bytes = bytearray()
        self._spans: list[tuple[int, int]] = []
        self._logprobs: dict[int, Json] = {}
        self._thought_start = 0 if phase is Phase.THINKING else None
        self._answer_start = 0
        self._tokens_before_thought = 0

    @property
    def has_thought(self) -> bool:
        return self._thought_start is not None

    @property
    def spent_thinking(self) -> int:
        """The tokens since the thinking opened."""
        return len(self.tokens) - self._tokens_before_thought

    def add(self, token: int) -> None:
        start = len(self._bytes)
        self.tokens.append(token)
        self._bytes += self._vocabulary.decode_bytes([token])
        self._spans.append((start, len(self._bytes)))
        if self.phase is Phase.UNDECIDED:
            head, tag = bytes(self._bytes.lstrip()), OPENING.encode()
            if head.startswith(tag):
                self.phase, self._tokens_before_thought = Phase.THINKING, len(self.tokens)
                self._thought_start = self._bytes.index(tag) + len(tag)
            elif not tag.startswith(head):
                self.phase = Phase.ANSWERING
        elif self.phase is Phase.THINKING:
            at = self._bytes.find(CLOSING.encode(), max(0, start - len(CLOSING)))
            if at >= 0:
                self.phase = Phase.ANSWERING
                # A schema holds only from the next token on.
                self._answer_start = len(self._bytes) if self._constrained else at + len(CLOSING)

    def note_logprobs(self, logits: Tensor, alternatives: int) -> None:
        """Record what the model gave the last token, before any temperature, penalty or schema."""
        logprobs = logits.log_softmax(-1)

        def entry(token: int) -> Json:
            piece = self._vocabulary.decode_bytes([token])
            return {"token": piece.decode(errors="replace"), "logprob": float(logprobs[token]), "bytes": list(piece)}

        top = [entry(token) for token in logprobs.topk(alternatives).indices.tolist()]
        self._logprobs[len(self.tokens) - 1] = entry(self.tokens[-1]) | {"top_logprobs": top}

    def has_reached(self, stops: Sequence[str]) -> bool:
        """A stop ends the answer, never the thinking."""
        return self.phase is Phase.ANSWERING and any(stop.encode() in self._answer() for stop in stops)

    def thought(self) -> str:
        return self._thought().decode(errors="replace").strip()

    def answer(self) -> str:
        return self._answer().decode(errors="replace")

    def answer_tokens(self) -> list[int]:
        return [token for token, (at, _) in zip(self.tokens, self._spans, strict=True) if at >= self._answer_start]

    def reasoning_tokens(self) -> int:
        """Those between the tags."""
        start = self._thought_start or 0
        end = start + len(self._thought().rstrip())
        return sum(start <= at < end for at, _ in self._spans)

    def logprobs(self, skipped: str, kept: str) -> list[Json]:
        """Those of the tokens that spell `kept`, which follows `skipped` in the answer."""
        start = len(self._bytes) - len(self._answer()) + len(skipped.encode())
        end = start + len(kept.encode())
        spans = self._spans
        return [each for index, each in self._logprobs.items() if spans[index][1] > start and spans[index][0] < end]

    def _thought(self) -> bytearray:
        return self._bytes[self._thought_start :].partition(CLOSING.encode())[0] if self.has_thought else bytearray()

    def _answer(self) -> bytearray:
        if self.phase is Phase.THINKING:
            return bytearray()
        return self._bytes[self._answer_start :].lstrip() if self.has_thought else self._bytes
