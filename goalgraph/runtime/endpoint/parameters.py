"""Which of an agent's parameters take effect. The study's win, and a model is sent none that it refuses."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from pydantic import ValidationError

from goalgraph._util.values import flatten
from goalgraph.errors import BadInputError
from goalgraph.models.native import TOOL_PARAMETERS
from goalgraph.models.settings import ModelSettings
from goalgraph.runtime.endpoint.prompt import AgentError, Parameter, Prompt, without
from goalgraph.session import Json

THINKING = frozenset({"reasoning_effort", "thinking_budget"})
# These label a call, or say how it is stored and billed. They change no reply, and often hold a random id.
LABELS = (
    *("user", "metadata", "safety_identifier", "store", "service_tier"),
    *("cache_control", "prompt_cache_key", "prompt_cache_retention"),
)


@dataclass(frozen=True)
class Settled:
    """
    Attributes:
        taken: Those that take effect, under our names.
        spelt: The same in the agent's own fields, but for the choice of tools, which we write.
        others: Its fields that we have no name for.
        replaced: Its fields in whose place the study's go.
        refused: By field, why the model cannot be sent it.
    """

    taken: Json
    spelt: Json
    others: Json
    replaced: list[str]
    refused: dict[str, str]


def set_by_study(model: ModelSettings, automatic: Collection[str]) -> set[str]:
    """What is only `auto` gives way to the agent, as it does where the provider's default holds."""
    names = model.given().keys() - automatic
    names |= {"seed"} if model.seed is not None or not model.send_seed else set()
    return names | THINKING if names & THINKING else names


def settle(prompt: Prompt, model: ModelSettings, fixed: set[str], check: Callable[[Json], None]) -> Settled:
    """`check` raises BadInputError for parameters that the model does not take together.

    Raises:
        AgentError: A value is of the wrong type.
    """
    replaced = [each.field for each in prompt.parameters if each.name in fixed]
    free = [each for each in prompt.parameters if each.name not in fixed and each.value is not None]
    taken, refused = _take(free, check)
    named = [each.field for each in free if each.name in taken]
    replaced += sorted(flatten(prompt.others).keys() & flatten(model.extra_body or {}).keys())
    rest = without(prompt.others, [*replaced, *refused])
    others = without(rest, named)
    ours = [each.field for each in free if each.name in TOOL_PARAMETERS]
    taken = {each.name: taken[each.name] for each in free if each.name in taken and each.field not in replaced}
    return Settled(taken, without(rest, [*flatten(others), *ours]), others, replaced, refused)


def _take(free: list[Parameter], check: Callable[[Json], None]) -> tuple[Json, dict[str, str]]:
    """Of two that cannot go together, the first stays. One outside our range is left to the provider to judge."""
    try:
        check(whole := {each.name: each.value for each in free})
        return whole, {}
    except (BadInputError, ValidationError):
        pass
    taken: Json = {}
    refused = {}
    for name, value, field in free:
        try:
            check(taken | {name: value})
            taken[name] = value
        except BadInputError as error:
            refused[field] = str(error).partition(". Set its ")[0].rstrip(".")
        except ValidationError as error:
            if (fault := error.errors()[0])["type"].endswith(("_type", "_parsing")):
                raise AgentError(f"`{field}`: {fault['msg']}.") from None
    return taken, refused
