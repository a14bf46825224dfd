"""What model calls have used."""

from collections.abc import Sequence, Set
from operator import add
from typing import NamedTuple

from goalgraph.session import Json, Reply

# Subjects often work these out for themselves, so theirs keep the name.
LEFT_TO_THE_SUBJECT = frozenset({"cached_tokens", "reasoning_tokens", "refused"})

_OF_A_ROLE = ("llm_calls", "input_tokens", "output_tokens", "reasoning_tokens", "cost")


class Usage(NamedTuple):
    """`uncounted_reasoning` is the replies that show reasoning, and whose server did not say how many tokens it was."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    estimated_calls: int = 0
    known_cost: float = 0.0
    unpriced_calls: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    uncounted_reasoning: int = 0
    empty_replies: int = 0
    cut_off_replies: int = 0
    refused_replies: int = 0
    filtered_replies: int = 0
    fenced_replies: int = 0
    reasoned_replies: int = 0
    fallback_replies: int = 0

    @classmethod
    def of(cls, reply: Reply) -> "Usage":
        ending = reply.finish_reason
        refused, filtered = ending == "refusal", ending == "content_filter"
        return cls(  # by position, which takes half of the time
            1,
            reply.input_tokens,
            reply.output_tokens,
            1 if reply.tokens_estimated else 0,
            reply.cost or 0.0,
            1 if reply.cost is None else 0,
            reply.cached_tokens,
            reply.reasoning_tokens,
            1 if reply.reasoning and not reply.reasoning_tokens else 0,
            0 if reply.text or reply.tool_calls or refused or filtered else 1,
            1 if ending in ("length", "pause_turn") else 0,
            1 if refused else 0,
            1 if filtered else 0,
            1 if "```" in reply.text else 0,
            1 if reply.reasoning or reply.reasoning_tokens else 0,
            1 if reply.fallback else 0,
        )

    def __add__(self, other: "Usage") -> "Usage":  # type: ignore[override]
        return tuple.__new__(Usage, map(add, self, other))

    def columns(self) -> Json:
        """One unpriced call makes the cost unknown, not smaller. So it is with reasoning that was not counted."""
        return {
            "llm_calls": self.calls,
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cached_tokens": self.cached_tokens,
            "reasoning_tokens": None if self.uncounted_reasoning else self.reasoning_tokens,
            "tokens_estimated": self.estimated_calls > 0,
            "cost": None if self.unpriced_calls else round(self.known_cost, 10),
        }

    def columns_of(self, role: str) -> Json:
        columns = self.columns()
        return {f"{role}_{name}": columns[name] for name in _OF_A_ROLE}

    def cost_in_words(self) -> str:
        dollars = f"${self.known_cost:.4f}" if 0 < self.known_cost < 1 else f"${self.known_cost:,.2f}"
        if not self.unpriced_calls:
            return dollars
        return f"{dollars} + unknown" if self.known_cost else "unknown"


def answering_columns(replies: Sequence[tuple[str, Reply]]) -> Json:
    """Who gave a turn's replies, which come each with its role. `fallback` is one that gave the actor's last."""
    acted = [reply for role, reply in replies if role == "actor"]
    fallback = {"fallback": acted[-1].fallback} if acted and acted[-1].fallback else {}
    names = {with_host(reply.model, reply.host): None for _, reply in replies}
    return {"answered_by": "; ".join(names), **fallback}


def with_host(model: str, host: str) -> str:
    return f"{model} via {host}" if host else model


def beside_measured(own: Json, measured: Json, tested: Set[str]) -> Json:
    """Both, so that neither replaces the other. Where they clash, the subject's value is `own.NAME`.

    But a plan that tests that name means the subject's value, so there ours steps aside, as `measured.NAME`.
    """
    if own.keys().isdisjoint(measured):
        return own | measured
    clashes = (own.keys() & measured.keys()) - LEFT_TO_THE_SUBJECT
    own = {f"own.{name}" if name in clashes and name not in tested else name: value for name, value in own.items()}
    return own | {f"measured.{name}" if name in own else name: value for name, value in measured.items()}
