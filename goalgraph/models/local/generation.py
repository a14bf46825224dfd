"""One request on its way through the engine: what it reads next, and how it picks each token."""

from concurrent.futures import Future
from random import Random

import torch
from llguidance import LLMatcher, LLTokenizer
from torch import Tensor
from transformers import RepetitionPenaltyLogitsProcessor, TopKLogitsWarper, TopPLogitsWarper

from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.local.packed import Chunk, PrefixCache
from goalgraph.session import Json

# A long prompt is read in pieces of a fixed size, so that its result does not depend on what else is running.
_LONGEST_CHUNK = 256


def json_matcher(vocabulary: LLTokenizer, schema: Json) -> LLMatcher:
    """Admits only the tokens that keep a reply within `schema`."""
    # Fixed spacing lets the matcher write the keys and punctuation itself, and saves their decoding steps.
    grammar = LLMatcher.grammar_from_json_schema(
        schema, defaults={"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": False}
    )
    matcher = LLMatcher(vocabulary, grammar, log_level=0)
    if matcher.is_error():
        raise CallError(f"the embedded engine cannot enforce this schema: {matcher.get_error()}", Fault.FATAL)
    return matcher


class Generation:
    """`finish_reason` is resolved once `output` is complete."""

    def __init__(
        self,
        request: Request,
        prompt: list[int],
        cache: PrefixCache,
        matcher: LLMatcher | None,
        end_tokens: list[int],
        most_tokens: int,
    ) -> None:
        self.output: list[int] = []
        self.finish_reason: Future[str] = Future()
        self._settings = request.settings
        self._rng = Random(request.seed if request.settings.seed is None else request.settings.seed)
        self._prompt = prompt
        self._cache = cache
        self._matcher = matcher
        self._end_tokens = end_tokens
        self._most_tokens = most_tokens
        self._unread = prompt[cache.keep_prefix_of(prompt) :]
        self._write([])

    def next_chunk(self) -> Chunk:
        tokens, self._unread = self._unread[:_LONGEST_CHUNK], self._unread[_LONGEST_CHUNK:]
        return Chunk(self._cache, tokens)

    def advance(self, logits: Tensor) -> None:
        """Take the logits that followed the last chunk."""
        if self._unread:
            return
        token = self._sample(logits)
        if token in self._end_tokens:
            self.finish_reason.set_result("stop")
        else:
            self._write([token])

    def _write(self, tokens: list[int]) -> None:
        """Add tokens to the output, and after them any that the schema leaves no choice about."""
        matcher = self._matcher
        if matcher is not None:
            matcher.consume_tokens(tokens)
            forced = matcher.compute_ff_tokens()
            matcher.consume_tokens(forced)
            if matcher.is_error():
                raise CallError(f"constrained decoding failed: {matcher.get_error()}", Fault.REJECTED)
            tokens = tokens + forced
        room = self._most_tokens - len(self.output)
        self.output += tokens[:room]
        self._unread += tokens[:room]
        if matcher is not None and matcher.is_stopped() and len(tokens) <= room:
            self.finish_reason.set_result("stop")
        elif len(tokens) >= room:
            self.finish_reason.set_result("length")

    def _sample(self, logits: Tensor) -> int:
        if (penalty := self._settings.repetition_penalty) is not None:
            seen = torch.tensor([self._prompt + self.output])
            logits = RepetitionPenaltyLogitsProcessor(penalty)(seen, logits[None])[0]
        if self._matcher is not None:
            allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
            logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
        temperature, top_p = self._settings.temperature, self._settings.top_p
        if temperature == 0:
            return int(logits.argmax())
        logits = logits / (temperature or 1.0)
        if self._settings.top_k is not None:
            logits = TopKLogitsWarper(self._settings.top_k)(None, logits[None])[0]
        if top_p is not None and top_p < 1:
            logits = TopPLogitsWarper(top_p)(None, logits[None])[0]
        cumulative = logits.softmax(-1).cumsum(-1, dtype=torch.float64)
        return int(torch.searchsorted(cumulative, self._rng.random() * float(cumulative[-1]), right=True))
