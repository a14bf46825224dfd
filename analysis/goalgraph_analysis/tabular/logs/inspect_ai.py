"""Inspect's logs, `.eval` and `.json`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from math import isnan
from pathlib import Path
from typing import Any

from goalgraph_analysis.tabular.cells import column_key
from goalgraph_analysis.tabular.errors import TableError, check_limit, listed, quoted
from goalgraph_analysis.tabular.json_stream import JsonStream
from goalgraph_analysis.tabular.logs.archive import open_archive, open_member
from goalgraph_analysis.tabular.logs.run import (
    UNKNOWN,
    Run,
    Sample,
    Samples,
    State,
    as_id,
    as_score,
    digest,
    flattened,
    gather,
    on_stated,
)
from goalgraph_analysis.tabular.reader import MAX_ROWS

TOOL = "Inspect"
HEADERS = ("header.json", "_journal/start.json")  # a run that was killed has only the second
_HEADER_KEYS = ("status", "eval", "plan", "results")
_TIMES = ("total_time", "working_time")
_SAMPLE_KEYS = (
    *("id", "epoch", "input", "choices", "target", "scores", "score"),
    *("metadata", "error", "invalidation", "model_usage", *_TIMES),
    *("sandbox", "files", "setup", "limit", "output"),
)
_TOKENS = ("input_tokens", "output_tokens", "total_tokens")
_GRADES = (("C", 1.0), ("P", 0.5), ("I", 0.0), ("N", 0.0))
_WORDS = (("yes", 1.0), ("true", 1.0), ("no", 0.0), ("false", 0.0))
# Older releases mark the answer wrong when its grader's reply cannot be read.
_UNGRADED = "Grade not found in model output"
_UNIMPORTANT = ("max_connections", "max_retries", "timeout", "attempt_timeout")

Json = dict[str, Any]


def read_eval(path: Path, wanted: Collection[str]) -> Run:
    with open_archive(path) as archive:
        names = dict.fromkeys(archive.namelist())
        if (first := next((name for name in HEADERS if name in names), None)) is None:
            raise TableError("It is an archive with no header.json, so it is not one of Inspect's logs.")
        with open_member(archive, first) as stream:
            log = _Log(stream.pick(_HEADER_KEYS))

        def records() -> Iterator[Json]:
            for name in names:
                if name.startswith("samples/") and name.endswith(".json"):
                    with open_member(archive, name) as stream:
                        record = stream.pick(_SAMPLE_KEYS)
                    yield record
            if not log.met and "reductions.json" in names:
                with open_member(archive, "reductions.json") as stream:
                    log.header["reductions"] = stream.value()

        return log.as_run(path, records(), wanted)


def read_json(path: Path, wanted: Collection[str]) -> Run:
    with path.open(encoding="utf-8-sig") as file:
        log = _Log({"eval": _spec(JsonStream(file))})  # first, since it says which fields are wanted
        file.seek(0)
        stream = JsonStream(file)

        def records() -> Iterator[Json]:
            for key in stream.members():
                if key == "samples" and stream.peek() == "[":
                    yield from (stream.pick(_SAMPLE_KEYS) for _ in stream.elements())
                elif key in _HEADER_KEYS or (key == "reductions" and not log.met):
                    log.header[key] = stream.value()
                else:
                    stream.skip()
            if stream.peek():
                raise TableError("More follows the end of its log. Keep each log in a file of its own.")

        return log.as_run(path, records(), wanted)


def _spec(stream: JsonStream) -> Any:
    for key in stream.members():
        if key == "eval":
            return stream.value()
        stream.skip()
    return None


@dataclass
class _Log:
    """A log as it is read. `met` holds each id and epoch, and `odd` counts the scores that are taken as missing."""

    header: Json
    met: set[tuple[str, int]] = field(default_factory=set)
    odd: Counter[tuple[str, str]] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def as_run(self, path: Path, records: Iterable[Json], wanted: Collection[str]) -> Run:
        spec = self.header["eval"]
        declared = set(_clusters([spec.get("scorers"), spec.get("metrics")]))
        cluster = column_key(declared.pop()) if len(declared) == 1 else None
        samples = gather(self._samples(records), {*wanted, cluster} if cluster else wanted)
        if (status := self.header.get("status", "started")) != "success":
            self.notes.insert(0, f"Its status is {quoted(status)}, so the run did not finish.")
        notes = [
            *self.notes,
            *(
                f"{quoted(name)} is missing in {count:,} samples, since {why}."
                for (name, why), count in self.odd.items()
            ),
            *_on_results(self.header.get("results") or {}, samples),
        ]
        return Run(TOOL, [path], samples, _settings(self.header), cluster, notes)

    def _samples(self, records: Iterable[Json]) -> Iterator[Sample]:
        yield from map(self._sample, records)
        spec = self.header["eval"]
        epochs = int((spec.get("config") or {}).get("epochs") or 1)
        if not self.met:
            yield from self._reduced()
            epochs = 1
        if not self.met:
            raise TableError(f"It holds no samples, and its status is {quoted(self.header.get('status', 'started'))}.")
        planned = (spec.get("dataset") or {}).get("sample_ids") or []
        check_limit(len(planned) * epochs, MAX_ROWS, "samples", "Split it.")
        for item in map(as_id, planned):
            for epoch in range(1, epochs + 1):
                if (item, epoch) not in self.met:
                    yield Sample(item, "unreached", {}, {"epoch": epoch})

    def _sample(self, record: Json) -> Sample:
        item, epoch = as_id(record.get("id")), int(record.get("epoch", 1))
        if (item, epoch) in self.met:
            raise TableError(f"Sample {quoted(item)} is in epoch {quoted(epoch)} twice. Give each an id of its own.")
        self.met.add((item, epoch))
        failed = record.get("error") or record.get("invalidation")
        given = record.get("scores") or ({"score": record["score"]} if record.get("score") else {})
        scores = {} if failed else dict(pair for name, score in given.items() for pair in self._scores(name, score))
        usage = (record.get("model_usage") or {}).values()
        fields = {
            **flattened(record.get("metadata")),
            **{name: sum(int(each.get(name) or 0) for each in usage) for name in _TOKENS if usage},
            **{name: record[name] for name in ("epoch", *_TIMES) if name in record},
        }
        content, stopped = _content(record), "" if failed else self._stopped(record)
        state: State = "errored" if failed else "finished"
        return Sample(item, state, scores, fields, *content, _whole(record, content), stopped)

    def _stopped(self, record: Json) -> str:
        if limit := record.get("limit"):
            return f"hit the {quoted(limit.get('type'))} limit"
        output = record.get("output") or {}
        reason = (output.get("choices") or [{}])[0].get("stop_reason")
        if reason == "unknown":  # as from local models
            most, used = _settings(self.header).get("max_tokens"), (output.get("usage") or {}).get("output_tokens")
            reason = "max_tokens" if most and used == most else reason
        return f"had their last reply cut off at {reason}" if reason in ("max_tokens", "model_length") else ""

    def _scores(self, scorer: str, score: Json) -> Iterator[tuple[str, float]]:
        value = score.get("value")
        parts = {f"{scorer}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {scorer: value}
        for name, each in parts.items():
            if each == "I" and str(score.get("explanation")).startswith(_UNGRADED):
                self.odd[name, "the grader's reply held no grade"] += 1
            elif isnan(number := _as_number(each)) and isinstance(each, str | list | dict):
                self.odd[name, "its value there is not a number, yes, no, C, I, P or N"] += 1
            else:
                yield name, number

    def _reduced(self) -> Iterator[Sample]:
        """A log that was written without its samples still has each item's score, over all its epochs."""
        scores: dict[str, dict[str, float]] = {}
        for each in self.header.get("reductions") or []:
            suffix = "" if each.get("reducer") in (None, "mean") else f".{each['reducer']}"
            for score in each["samples"]:
                scores.setdefault(as_id(score.get("sample_id")), {}).update(
                    self._scores(each["scorer"] + suffix, score)
                )
        self.notes.append("It holds no samples, so its summary's score for each item is used. Questions are unchecked.")
        for item, own in scores.items():
            self.met.add((item, 1))
            yield Sample(item, "finished", own, {})


def _as_number(value: Any) -> float:
    """As Inspect's `value_to_float`, but that gives 0 for what it cannot read."""
    known = dict(_GRADES).get(value, dict(_WORDS).get(value.lower())) if isinstance(value, str) else None
    return as_score(value) if known is None else known


def _content(record: Json) -> tuple[int, int]:
    """Digests of the question and the target, which do not change when choices are shuffled."""
    asked, target, choices = record.get("input"), record.get("target"), record.get("choices") or []
    texts = [_text(each.get("content")) for each in asked] if isinstance(asked, list) else [asked]
    letters: dict[Any, Any] = {chr(ord("A") + place): choice for place, choice in enumerate(choices[:26])}
    targets = [letters.get(each, each) for each in (target if isinstance(target, list) else [target])]
    return digest([texts, sorted(choices)]), digest(sorted(map(str, targets)))


def _whole(record: Json, content: tuple[int, int]) -> int:
    """One prompt may go with many pictures or sandboxes. Of a sample's files, a log has only the names."""
    if record.get("files") or not record.get("input"):
        return UNKNOWN
    messages = [each.get("content") for each in record["input"]] if isinstance(record["input"], list) else None
    return digest([content, messages, *(record.get(key) for key in ("metadata", "sandbox", "setup"))])


def _text(content: Any) -> Any:
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content


def _clusters(metrics: Any) -> Iterator[str]:
    """Each `stderr(cluster=...)`. Metrics nest in lists, and in objects for a score of several parts."""
    if isinstance(metrics, dict) and str(metrics.get("name")).endswith("stderr"):
        if isinstance(cluster := (metrics.get("options") or {}).get("cluster"), str):
            yield cluster
    elif isinstance(metrics, dict | list):
        for each in metrics.values() if isinstance(metrics, dict) else metrics:
            yield from _clusters(each)


def _on_results(results: Json, samples: Samples) -> Iterator[str]:
    reducers: dict[str, None] = {}
    for each in results.get("scores") or []:
        name, metrics = each["name"], each.get("metrics") or {}
        name = name if name in samples.scores else f"{each.get('scorer')}.{name}"
        stated = (metrics.get("accuracy") or metrics.get("mean") or {}).get("value")
        if each.get("reducer") not in (None, "mean"):
            reducers[each["reducer"]] = None
        elif name in samples.scores:
            yield from on_stated(TOOL, name, stated, samples.mean(name))
    if reducers and not samples.rows["id"].is_unique:
        like = any(re.match("max|min|pass_|at_least", each) for each in reducers)
        advice = " --repeats any tests pass@k, and --repeats all pass^k." * like
        yield f"Inspect reduced its epochs by {listed(reducers)}, which is not done here.{advice}"


def _settings(header: Json) -> Json:
    spec, plan = header["eval"], header.get("plan") or {}
    config = (spec.get("model_generate_config") or {}) | (plan.get("config") or {})
    return {
        "model": spec.get("model"),
        "task": spec.get("task"),
        **(spec.get("task_args") or {}),
        "solver": spec.get("solver"),
        **(spec.get("solver_args") or {}),
        **{name: value for name, value in config.items() if name not in _UNIMPORTANT},
    }
