"""What was said in one sample of another tool's log, in the same form whichever tool it was."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from types import MappingProxyType
from typing import Any, NamedTuple

from goalgraph_analysis.tabular.logs import inspect_ai, lm_eval, tau_bench
from goalgraph_analysis.tabular.logs.places import Place, records_at

Json = dict[str, Any]
_ATTACHMENT = "attachment://"


class Grade(NamedTuple):
    """`chat` is that of the model that gave it, if the log has one."""

    scorer: str
    value: Any
    explanation: str = ""
    chat: Sequence[Json] = ()


class Logged(NamedTuple):
    """
    Attributes:
        chat: In OpenAI's form, with any reasoning as `reasoning_content`.
        tokens: In and out.
    """

    item: Json
    chat: list[Json]
    grades: list[Grade]
    error: str = ""
    tokens: tuple[int, int] | None = None
    cost: float | None = None


def read_transcripts(tool: str, samples: Sequence[Sequence[Place]]) -> Iterator[Logged]:
    """Read them one at a time.

    Args:
        tool: The one that wrote them.
        samples: Where each is. lm-eval has a record for each filter, and a sample that was never reached has none.

    Returns:
        Each one's transcript.
    """
    keys, convert = _READERS[tool]
    records = records_at((place for places in samples for place in places), keys)
    for places in samples:
        own = list(islice(records, len(places)))
        try:
            yield convert(own) if own else Logged({}, [], [])
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            yield Logged({}, [], [], f"Its messages are not laid out as {tool} writes them ({error!r:.80}).")


def _of_inspect(records: list[Json]) -> Logged:
    record = _resolved(records[0], records[0].pop("attachments", None) or {})
    asked = record.get("input")
    if isinstance(asked, list):
        asked = [{"role": each["role"], "content": _inspect_message(each)["content"]} for each in asked]
    item = {"input": asked, **{name: record.get(name) for name in ("choices", "target")}}
    chat = [_inspect_message(each) for each in record.get("messages") or ()]
    if not any(each["role"] == "assistant" for each in chat):
        chat += [_inspect_message(each["message"]) for each in (record.get("output") or {}).get("choices", ())[:1]]
    scores = record.get("scores") or ({"score": record["score"]} if record.get("score") else {})
    usage = list((record.get("model_usage") or {}).values())
    used = [sum(int(each.get(name) or 0) for each in usage) for name in ("input_tokens", "output_tokens")]
    costs = [each.get("total_cost") for each in usage]
    failure = record.get("error") or record.get("invalidation") or ""
    return Logged(
        item={
            name: value for name, value in (item | (record.get("metadata") or {})).items() if value not in (None, "")
        },
        chat=chat,
        grades=[_inspect_grade(name, score) for name, score in scores.items()],
        error=_text(
            failure.get("message") or failure.get("reason") or failure if isinstance(failure, dict) else failure
        ),
        tokens=(used[0], used[1]) if usage else None,
        cost=float(sum(costs)) if costs and None not in costs else None,
    )


def _resolved(value: Any, attachments: Json) -> Any:
    """Inspect keeps long texts and images once, and names them where they are used."""
    if isinstance(value, dict):
        return {name: _resolved(each, attachments) for name, each in value.items()}
    if isinstance(value, list):
        return [_resolved(each, attachments) for each in value]
    is_named = isinstance(value, str) and value.startswith(_ATTACHMENT)
    return attachments.get(value.removeprefix(_ATTACHMENT), value) if is_named else value


def _inspect_message(message: Json) -> Json:
    content, thoughts = message.get("content") or "", [message.get("reasoning")]
    if isinstance(content, list):
        reasoning = [each for each in content if each.get("type") == "reasoning"]
        thoughts += [each.get("summary") if each.get("redacted") else each.get("reasoning") for each in reasoning]
        content = [_inspect_part(each) for each in content if each not in reasoning]
    if error := message.get("error"):
        content = f"Error: {_text(error.get('message') if isinstance(error, dict) else error)}"
    calls = [
        {"id": each.get("id"), "function": {"name": each["function"], "arguments": each.get("arguments")}}
        for each in message.get("tool_calls") or ()
    ]
    return {
        "role": message["role"],
        "content": content,
        "reasoning_content": "\n\n".join(filter(None, thoughts)),
        "tool_calls": calls,
        "tool_call_id": message.get("tool_call_id"),
    }


def _inspect_part(part: Json) -> Json:
    kind = part.get("type")
    if kind == "image":
        return {"type": "image_url", "image_url": {"url": part["image"]}}
    if kind in ("audio", "video", "document"):
        return {"type": "file", "file": {"file_data": part[kind], "filename": part.get("filename") or kind}}
    return {"type": "text", "text": part["text"] if kind == "text" else _text(part)}


def _inspect_grade(scorer: str, score: Json) -> Grade:
    grading = (score.get("metadata") or {}).get("grading")
    asked = [each for each in grading if isinstance(each, dict) and "role" in each] if isinstance(grading, list) else []
    return Grade(scorer, score.get("value"), _text(score.get("explanation") or ""), list(map(_inspect_message, asked)))


def _of_tau_bench(records: list[Json]) -> Logged:
    record = records[0]
    info = record.get("info") or {}
    chat = [each | {"role": each["role"]} for each in record.get("traj") or ()]
    if "error" in info:
        return Logged(info.get("task") or {}, chat, [], _text(info["error"]))
    why = (info.get("reward_info") or {}).get("info") or {}
    grade = Grade("reward", record.get("reward"), "\n".join(f"{name}: {_text(each)}" for name, each in why.items()))
    return Logged({name: each for name, each in (info.get("task") or {}).items() if each != []}, chat, [grade])


def _of_lm_eval(records: list[Json]) -> Logged:
    """A request is a prompt, with either a continuation to score or the settings to generate with."""
    first, chat, last_prompt = records[0], [], None
    requests = first.get("arguments") or []
    requests = [list(each.values()) for each in requests.values()] if isinstance(requests, dict) else requests
    for (prompt, *rest), answers in zip(requests, first.get("resps") or (), strict=False):
        if prompt != last_prompt:
            chat.append({"role": "user", "content": _text(last_prompt := prompt)})
        for answer in answers:
            if isinstance(answer, list) and rest:
                chat.append({"role": "continuation", "content": f"{_text(rest[0])}\nlog-likelihood {answer[0]}"})
            else:
                chat.append({"role": "assistant", "content": _text(answer)})
    grades = [
        Grade(f"{name},{each.get('filter')}" if records[1:] else name, each[name], _filtered(each))
        for each in records
        for name in lm_eval.metrics_in(each)
        if name in each
    ]
    doc = first.get("doc") or {}
    return Logged((doc if isinstance(doc, dict) else {"doc": doc}) | {"target": first.get("target")}, chat, grades)


def _filtered(record: Json) -> str:
    answers = [each for each in record.get("filtered_resps") or () if isinstance(each, str)]
    return f"The answer was read as: {', '.join(answers)}" if answers else ""


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_INSPECT_KEYS = (
    *("input", "choices", "target", "metadata", "messages", "output", "attachments"),
    *("scores", "score", "model_usage", "error", "invalidation"),
)
# For each tool, the members of a record that are read, or None for all; and what makes a transcript of them.
_READERS: Mapping[str, tuple[Sequence[str] | None, Callable[[list[Json]], Logged]]] = MappingProxyType(
    {
        inspect_ai.TOOL: (_INSPECT_KEYS, _of_inspect),
        tau_bench.TOOL: (("reward", "info", "traj"), _of_tau_bench),
        lm_eval.TOOL: (None, _of_lm_eval),
    }
)
