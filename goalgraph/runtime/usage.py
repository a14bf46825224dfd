"""What model calls have used."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from operator import add

from goalgraph.session import Json, Reply


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    estimated_calls: int = 0
    known_cost: float = 0.0
    unpriced_calls: int = 0
    empty_replies: int = 0
    cut_off_replies: int = 0
    fenced_replies: int = 0
    reasoned_replies: int = 0
    fallback_replies: int = 0

    @classmethod
    def of(cls, reply: Reply) -> "Usage":
        return cls(
            calls=1,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            estimated_calls=int(reply.tokens_estimated),
            known_cost=reply.cost or 0.0,
            unpriced_calls=int(reply.cost is None),
            empty_replies=int(not reply.text and not reply.tool_calls),
            cut_off_replies=int(reply.finish_reason == "length"),
            fenced_replies=int("```" in reply.text),
            reasoned_replies=int(bool(reply.reasoning)),
            fallback_replies=int(bool(reply.fallback)),
        )

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(add, vars(self).values(), vars(other).values()))

    def columns(self) -> Json:
        """One unpriced call makes the cost unknown, not smaller."""
        return {
            "llm_calls": self.calls,
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "tokens_estimated": self.estimated_calls > 0,
            "cost": None if self.unpriced_calls else round(self.known_cost, 10),
        }

    def cost_in_words(self) -> str:
        dollars = f"${self.known_cost:.4f}" if 0 < self.known_cost < 1 else f"${self.known_cost:,.2f}"
        if not self.unpriced_calls:
            return dollars
        return f"{dollars} + unknown" if self.known_cost else "unknown"


def answering_columns(replies: Sequence[tuple[str, Reply]]) -> Json:
    """Who gave a turn's replies, which come each with its role. `fallback` is one that gave the actor's last."""
    acted = [reply for role, reply in replies if role == "actor"]
    fallback = {"fallback": acted[-1].fallback} if acted and acted[-1].fallback else {}
    return {"answered_by": "; ".join(dict.fromkeys(reply.model for _, reply in replies)), **fallback}


def beside_measured(own: Json, measured: Json, tested: Set[str]) -> Json:
    """Both, so that neither replaces the other. Where they clash, the subject's value is `own.NAME`.

    But a plan that tests that name means the subject's value, so there ours steps aside, as `measured.NAME`.
    """
    clashes = own.keys() & measured.keys()
    own = {f"own.{name}" if name in clashes and name not in tested else name: value for name, value in own.items()}
    return own | {f"measured.{name}" if name in own else name: value for name, value in measured.items()}
