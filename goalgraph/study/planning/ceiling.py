"""The most that a plan can spend."""

from collections import Counter
from dataclasses import replace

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
    """For each stage and arm, if every reply is as long as it may be and every later prompt carries it."""
    sessions = Counter(assignment.arm for assignment in experiment.plan.assignments())
    return {
        owner: replace(
            Usage(), **{name: value * count for name, value in vars(_session(experiment, rehearsal, owner)).items()}
        )
        for owner, count in sessions.items()
    }


def _session(experiment: Experiment, rehearsal: Rehearsal, owner: str) -> Usage:
    models = models_of(experiment.settings[owner])
    played = [rehearsal.calls[each.assignment.session_id] for each in rehearsal.records if each.assignment.arm == owner]
    longest = max((call["reply"]["input_tokens"] for calls in played for call in calls), default=0)
    calls = Counter(call["asked"]["role"] for call in max(played, key=len))
    declaration = declaration_of(experiment.subject)
    if declaration.most_calls is not None:
        calls = Counter()
        for role, count in declaration.most_calls(declaration.read(experiment.settings[owner])).items():
            calls[role if role in models else "actor"] += count
    # Over a session, a prompt carries half of its replies on average.
    carried = sum(count * models[role].max_tokens for role, count in calls.items() if role not in _OFF_STAGE) // 2
    total = Usage()
    for role, count in calls.items():
        tokens_in = count * (_PROMPT_MARGIN * longest + carried * (calls.total() > 1))
        tokens_out, price = count * models[role].max_tokens, price_of(models[role])
        cost = price.of(tokens_in, tokens_out) if price else 0.0
        total += Usage(count, tokens_in, tokens_out, known_cost=cost, unpriced_calls=0 if price else count)
    return total
