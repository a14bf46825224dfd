"""The most that a plan can spend."""

from collections import Counter

from goalgraph.declaration import declaration_of
from goalgraph.models.prices import price_of
from goalgraph.study.config.settings import models_of
from goalgraph.study.experiment import Experiment
from goalgraph.study.planning.rehearsal import Rehearsal
from goalgraph.study.storage.usage import Usage

# Covers a real tokenizer needing more than a token for four characters, and a full memory in the prompt.
_PROMPT_MARGIN = 2
_OFF_STAGE = ("judge", "memory")  # their replies do not join the conversation


def spending_ceiling(experiment: Experiment, rehearsal: Rehearsal) -> dict[str, Usage]:
    """For each stage and arm, if every reply is as long as it may be and every later prompt that can carries it."""
    sessions = Counter(assignment.arm for assignment in experiment.plan.assignments())
    return {owner: _ceiling(experiment, rehearsal, owner, count) for owner, count in sessions.items()}


def _ceiling(experiment: Experiment, rehearsal: Rehearsal, owner: str, sessions: int) -> Usage:
    played = [rehearsal.calls[each.assignment.session_id] for each in rehearsal.records if each.assignment.arm == owner]
    longest = max((call["reply"]["input_tokens"] for calls in played for call in calls), default=0)
    calls = _most_calls(experiment, owner, Counter(call["asked"]["role"] for call in max(played, key=len)))
    prompt = _PROMPT_MARGIN * longest + _carried(experiment, owner, calls)
    models, total = models_of(experiment.settings[owner]), Usage()
    for role, in_a_session in calls.items():
        count, price = sessions * in_a_session, price_of(models[role])
        tokens_in, tokens_out = count * prompt, count * models[role].max_tokens
        cost = price.of(tokens_in, tokens_out) if price else 0.0
        total += Usage(count, tokens_in, tokens_out, known_cost=cost, unpriced_calls=0 if price else count)
    return total


def _most_calls(experiment: Experiment, owner: str, rehearsed: Counter[str]) -> Counter[str]:
    """In one session, by the role whose model answers."""
    declaration, settings = declaration_of(experiment.subject), experiment.settings[owner]
    if declaration.most_calls is None:
        return rehearsed
    models, calls = models_of(settings), Counter[str]()
    for role, count in declaration.most_calls(declaration.read(settings)).items():
        calls[role if role in models else "actor"] += count
    return calls


def _carried(experiment: Experiment, owner: str, calls: Counter[str]) -> int:
    """The tokens of earlier replies in a prompt, on average over a session."""
    if calls.total() <= 1:
        return 0
    declaration, settings = declaration_of(experiment.subject), experiment.settings[owner]
    lengths = {role: model.max_tokens for role, model in models_of(settings).items() if calls[role]}
    half_of_all = sum(calls[role] * length for role, length in lengths.items() if role not in _OFF_STAGE) // 2
    if declaration.most_carried is None:
        return half_of_all
    most = declaration.most_carried(declaration.read(settings), max(lengths.values()))
    return half_of_all if most is None else min(most, half_of_all)
