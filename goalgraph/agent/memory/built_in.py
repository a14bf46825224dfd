"""What our own memories share: prompts from templates, counts of what they did, and episodes to recall whole."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, cycle
from pathlib import Path
from typing import TypeVar

from goalgraph._util.structured import find_json
from goalgraph.agent.answer import answer_in
from goalgraph.agent.memory.facts.store import Write
from goalgraph.agent.memory.memory import Memory, MemorySetup, Observation
from goalgraph.agent.memory.text import object_of, templates_in
from goalgraph.session import Json

T = TypeVar("T")
_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(kw_only=True)
class Tally:
    """What a memory did in one turn. Each field is a column; docs/columns.md describes them."""

    observation_recall_cut: bool | None = None
    memory_calls: int | None = None
    memory_unusable: int | None = None
    memory_replies: dict[str, list[bool]] | None = None
    episodes_recalled: int | None = None
    facts: int | None = None
    facts_added: int | None = None
    facts_rejected: int | None = None
    facts_unsupported: int | None = None
    facts_withdrawn: int | None = None
    replacements_refused: int | None = None
    facts_recalled: int | None = None
    fact_search_depth: int | None = None
    facts_too_far: int | None = None
    fact_writes: list[Write] | None = None

    def add(self, **counts: int) -> None:
        for name, count in counts.items():
            setattr(self, name, (getattr(self, name) or 0) + count)


class BuiltInMemory(Memory):
    """Whoever holds it gives it a fresh `tally` each turn."""

    def __init__(self, setup: MemorySetup) -> None:
        super().__init__(setup)
        self.tally = Tally()

    def _ask(
        self, prompt: str, field: str, form: Json, read: Callable[[object], T | None], **values: object
    ) -> T | None:
        """What `read` makes of the reply's one field. None counts as unusable.

        A line of `---` parts a template's messages: the system's, then worked examples, then the question.
        """
        parts = templates_in(_TEMPLATES).get_template(f"{prompt}.jinja").render(values).split("\n---\n")
        roles = chain(["system"], cycle(["user", "assistant"]))
        messages = [{"role": role, "content": part.strip()} for role, part in zip(roles, parts, strict=False)]
        found = find_json(answer_in(self.setup.ask(messages, object_of({field: form}))))
        value = read(found.get(field) if isinstance(found, dict) else found)
        usable = value is not None
        self.tally.add(memory_unusable=not usable)
        earlier = self.tally.memory_replies or {}
        self.tally.memory_replies = earlier | {prompt: [*earlier.get(prompt, ()), usable]}
        return value


class Episodes:
    """Only the last of several identical observations counts, or one room would fill every place in a recall."""

    def __init__(self, observations: Iterable[Observation] = ()) -> None:
        self._last_steps = {each.content: each.step for each in observations}

    def add(self, observation: Observation) -> None:
        self._last_steps[observation.content] = observation.step

    def before(self, step: int) -> dict[int, str]:
        return {last: content for content, last in self._last_steps.items() if last < step}
