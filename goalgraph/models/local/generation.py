"""One request on its way through the engine: what it reads next, and how it picks each token."""

from concurrent.futures import Future
from dataclasses import dataclass
from random import Random

import torch
from llguidance import LLMatcher, LLTokenizer
from torch import Tensor
from transformers import RepetitionPenaltyLogitsProcessor, TopKLogitsWarper

from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.local.output import Output, Phase
from goalgraph.models.local.packed import Chunk, PrefixCache

# A long prompt is read in pieces of a fixed size, so that its result does not depend on what else is running.
_LONGEST_CHUNK = 256


def matcher_of(vocabulary: LLTokenizer, grammar: str) -> LLMatcher:
    """Admits only the tokens that keep a reply within the grammar."""
    matcher = LLMatcher(vocabulary, grammar, log_level=0)
    if matcher.is_error():
        raise CallError(f"the embedded engine cannot enforce this schema: {matcher.get_error()}", Fault.FATAL)
    return matcher


def nucleus(chances: Tensor, top_p: float) -> Tensor:
    """Zeroes all but the likeliest tokens that together reach `top_p`.

    transformers sorts the whole vocabulary for this, which on a CPU can take half as long as a 3B model's step.
    """
    likely = chances[chances >= (1 - top_p) / len(chances)].sort(descending=True).values
    last = min(int((likely.cumsum(0) < top_p).sum()), len(likely) - 1)
    return chances * (chances >= likely[last])


@dataclass(frozen=True)
class Marks:
    """A model's tokens that end a reply, that open and close its thinking, and that then lead to its answer."""

    ends: list[int]
    opening: list[int]
    closing: list[int]
    gap: list[int]


class Generation:
    """`finish_reason` is resolved once `output` is complete. The matcher holds only once any thinking is over."""

    def __init__(
        self,
        request: Request,
        prompt: list[int],
        output: Output,
        *,
        cache: PrefixCache,
        matcher: LLMatcher | None,
        marks: Marks,
        most_tokens: int,
    ) -> None:
        self.output = output
        self.finish_reason: Future[str] = Future()
        self._settings = request.settings
        self._rng = Random(request.seed if request.settings.seed is None else request.settings.seed)
        self._prompt = prompt
        self._cache = cache
        self._matcher = matcher
        self._marks = marks
        self._most_tokens = most_tokens
        # With tools the output may hold calls, so a stop is looked for once the answer is taken out.
        self._stops = () if request.tools else request.settings.stop or ()
        self._unread = prompt[cache.keep_prefix_of(prompt) :]
        self._forced = self._enforce([]) if output.phase is Phase.ANSWERING else self._close_if_spent()
        self._write_forced()

    @property
    def next_size(self) -> int:
        return min(len(self._unread), _LONGEST_CHUNK)

    def next_chunk(self) -> Chunk:
        tokens, self._unread = self._unread[:_LONGEST_CHUNK], self._unread[_LONGEST_CHUNK:]
        return Chunk(self._cache, tokens)

    def advance(self, logits: Tensor) -> None:
        """Take the logits that followed the last chunk."""
        if self._unread:
            return
        phase = self.output.phase
        if self._forced:
            self._write(self._forced.pop(0), logits)
        elif (token := self._sample(logits)) not in self._marks.ends:
            self._write(token, logits)
            self._forced = self._forced_after(token, phase)
        elif phase is Phase.THINKING and self._matcher is not None:  # it still owes its answer
            self._forced = self._close()
            self._write(self._forced.pop(0), logits)
        else:
            self.finish_reason.set_result("stop")
            return
        self._write_forced()

    def _write(self, token: int, logits: Tensor | None = None) -> None:
        self.output.add(token)
        self._unread.append(token)
        if self._settings.logprobs and logits is not None and self.output.phase is not Phase.THINKING:
            self.output.note_logprobs(logits, self._settings.top_logprobs or 0)

    def _write_forced(self) -> None:
        """Tokens that leave no choice are read in one pass, unless the probability of each is wanted."""
        while (reason := self._ending()) is None and self._forced and not self._settings.logprobs:
            self._write(self._forced.pop(0))
        if reason is not None:
            self.finish_reason.set_result(reason)

    def _ending(self) -> str | None:
        is_whole = self._matcher is not None and self._matcher.is_stopped() and not self._forced
        if is_whole or self.output.has_reached(self._stops):
            return "stop"
        return "length" if len(self.output.tokens) >= self._most_tokens else None

    def _forced_after(self, token: int, phase: Phase) -> list[int]:
        """What must follow a token that was drawn in `phase`."""
        if self._matcher is not None and phase is Phase.UNDECIDED and token == self._marks.opening[0]:
            return self._marks.opening[1:] + (self._close() if self._settings.thinking_budget == 0 else [])
        if self.output.phase is Phase.THINKING:
            return self._close_if_spent()
        if self._matcher is not None and phase is Phase.THINKING:
            return self._marks.gap + self._enforce([])
        return self._enforce([token])

    def _close_if_spent(self) -> list[int]:
        budget = self._settings.thinking_budget
        is_spent = self.output.phase is Phase.THINKING and budget is not None and self.output.spent_thinking >= budget
        return self._close() if is_spent else []

    def _close(self) -> list[int]:
        return self._marks.closing + self._marks.gap + self._enforce([])

    def _enforce(self, tokens: list[int]) -> list[int]:
        """The tokens after these that the schema leaves no choice about."""
        matcher = self._matcher
        if matcher is None:
            return []
        matcher.consume_tokens(tokens)
        forced = matcher.compute_ff_tokens()
        matcher.consume_tokens(forced)
        if matcher.is_error():
            raise CallError(f"constrained decoding failed: {matcher.get_error()}", Fault.REJECTED)
        return forced

    def _penalised(self, logits: Tensor) -> Tensor:
        settings, written = self._settings, self.output.tokens
        if (penalty := settings.repetition_penalty) is not None:
            logits = RepetitionPenaltyLogitsProcessor(penalty)(torch.tensor([self._prompt + written]), logits[None])[0]
        if settings.frequency_penalty or settings.presence_penalty:  # as OpenAI's, these leave the prompt out
            counts = torch.bincount(torch.tensor(written, dtype=torch.long), minlength=len(logits))
            logits = (
                logits - counts * (settings.frequency_penalty or 0) - (counts > 0) * (settings.presence_penalty or 0)
            )
        return logits

    def _sample(self, logits: Tensor) -> int:
        logits = self._penalised(logits)
        if self._matcher is not None and self.output.phase is not Phase.THINKING:
            allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
            if self.output.phase is Phase.UNDECIDED:
                allowed[self._marks.opening[0]] = 1
            logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
        temperature, top_p = self._settings.temperature, self._settings.top_p
        if temperature == 0:
            return int(logits.argmax())
        logits = logits / (temperature or 1.0)
        if self._settings.top_k is not None:
            logits = TopKLogitsWarper(self._settings.top_k)(None, logits[None])[0]
        chances = logits.softmax(-1)
        if top_p is not None and top_p < 1:
            chances = nucleus(chances, top_p)
        cumulative = chances.cumsum(-1, dtype=torch.float64)
        return int(torch.searchsorted(cumulative, self._rng.random() * float(cumulative[-1]), right=True))
