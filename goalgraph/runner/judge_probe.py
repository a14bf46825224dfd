"""Finds which outcomes owe nothing to the judge, by replaying sessions with other replies in the place of its own.

Here a judge is any role but the actor.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from goalgraph._util.hashes import digest
from goalgraph.models.calls import Request
from goalgraph.models.scripted import ScriptedClient
from goalgraph.models.settings import ModelSettings
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.results.flawed_replies import flaws_in
from goalgraph.runner.worker import links_of, spec_in_study
from goalgraph.runtime.journal import read_journal, reply_from_json
from goalgraph.runtime.play import play
from goalgraph.session import Json
from goalgraph.store.calls import flaw_of
from goalgraph.store.folder import Folder
from goalgraph.store.records import SessionRecord

_MAX_FLAWED, _MAX_SOUND = 60, 20  # sessions
_REAL_REPLIES, _SCRIPTED_REPLIES = 4, 2


def outcomes_without_judge(prepared: PreparedStudy, folder: Folder, records: Sequence[SessionRecord]) -> list[str]:
    """Those that differ between sessions, and that no other reply moves. None are sought while no judge has failed.

    If another reply changes what the subject asks next, the judge steers it, and may have a part in every outcome.
    """
    judged = [each for each in records if each.finished and any(call.role != "actor" for call in each.calls)]
    failed = {each.assignment for each in judged if any(f.role != "actor" and not f.outcome for f in flaws_in(each))}
    if not failed or any(each.outside for each in judged):
        return []
    probed = [each for each in judged if each.assignment in failed][:_MAX_FLAWED]
    probed += [each for each in judged if each.assignment not in failed][:_MAX_SOUND]
    outcomes = {each.assignment: each.outcomes or {} for each in probed}
    names = {name for own in outcomes.values() for name in own}
    cleared = {name for name in names if len({digest(own.get(name)) for own in outcomes.values()}) > 1}
    journals = {each: read_journal(folder.journal(each.session_id)) for each in outcomes}
    sound = _sound_replies([entry for entries in journals.values() for entry in entries])
    for link in links_of(prepared, folder, probed):
        spec = replace(spec_in_study(prepared, link), columns_read=frozenset(), check_outcomes=None)
        for entries in _with_other_replies(journals[link[0]], sound):
            other = play(spec, entries).outcomes
            if other is None:
                return []
            cleared = {name for name in cleared if other.get(name) == outcomes[link[0]].get(name)}
    return sorted(cleared)


def _is_judges(entry: Json) -> bool:
    return bool(entry["kind"] == "call" and entry["asked"]["role"] != "actor")


def _form_of(entry: Json) -> str:
    return digest([entry["asked"]["role"], entry["asked"]["schema"]])


def _sound_replies(entries: list[Json]) -> dict[str, list[str]]:
    """What the judge has really said, by the form that was asked for."""
    texts: dict[str, dict[str, None]] = {}
    for entry in filter(_is_judges, entries):
        if flaw_of(reply_from_json(entry["reply"]), entry.get("fits", True), entry["asked"].get("parameters")) is None:
            texts.setdefault(_form_of(entry), {})[entry["reply"]["text"]] = None
    return {form: list(each)[:_REAL_REPLIES] for form, each in texts.items()}


def _with_other_replies(entries: list[Json], sound: dict[str, list[str]]) -> Iterator[list[Json]]:
    """First with none at all, then with replies that are sound."""
    others = {
        index: ["", *_scripted_replies(entry), *sound.get(_form_of(entry), ())]
        for index, entry in enumerate(entries)
        if _is_judges(entry)
    }
    for number in range(max(map(len, others.values()))):
        altered = list(entries)
        for index, texts in others.items():
            ending = "stop" if number else "length"
            reply: Json = {"text": texts[number % len(texts)], "finish_reason": ending, "tool_calls": []}
            reply |= {"refusal": "", "carried": None}
            if logprobs := entries[index]["reply"].get("logprobs"):  # an outcome may rest on these and not on the text
                reply["logprobs"] = _other_logprobs(logprobs, reply["text"], number)
            altered[index] = entries[index] | {"reply": entries[index]["reply"] | reply}
        yield altered


def _other_logprobs(logprobs: list[Json], text: str, number: int) -> list[Json]:
    def moved(token: Json, place: int) -> Json:
        return token | {"logprob": -1.0 - (place + number) % 3}

    return [
        moved(each, 0) | {"token": text, "top_logprobs": list(map(moved, each.get("top_logprobs") or (), count()))}
        for each in logprobs
    ]


def _scripted_replies(entry: Json) -> list[str]:
    model, asked = ModelSettings(model="scripted/random"), entry["asked"]
    requests = (Request(model, asked["messages"], seed, asked["schema"]) for seed in range(_SCRIPTED_REPLIES))
    return [ScriptedClient(model).complete(request).text for request in requests]
