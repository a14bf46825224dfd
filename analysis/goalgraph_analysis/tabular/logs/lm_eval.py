"""lm-evaluation-harness's samples: a file a task, with a row for each document and filter."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import compress
from math import isnan
from pathlib import Path
from typing import Any

import pandas as pd

from goalgraph_analysis.tabular.errors import TableError, listed, reading
from goalgraph_analysis.tabular.json_stream import JsonStream
from goalgraph_analysis.tabular.logs.run import (
    UNKNOWN,
    Run,
    Sample,
    Samples,
    as_id,
    as_score,
    digest,
    flattened,
    gather,
    on_stated,
)
from goalgraph_analysis.tabular.selection import rows_meeting

TOOL = "lm-eval"
_STAMP = r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?"
SAMPLES_FILE = re.compile(rf"samples_(?P<task>.+)_(?P<stamp>{_STAMP})\.jsonl?")
_RESULTS_KEYS = ("results", "config", "n-shot", "model_name", "chat_template_sha")
_NOT_METRICS = frozenset(
    {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics", "bypass"}
    | {"doc_hash", "prompt_hash", "target_hash"}
)

Json = dict[str, Any]


def run_of(path: Path) -> Path:
    """The same for the files of one run, which share a folder and a time."""
    named = SAMPLES_FILE.fullmatch(path.name)
    return path.with_name(named["stamp"]) if named else path


def samples_beside(results: Path) -> list[Path]:
    named = re.search(rf"_({_STAMP})\.json$", results.name)
    found = sorted(results.parent.glob(f"samples_*_{named[1]}.json*")) if named else []
    if not found:
        raise TableError("It has lm-eval's totals, and no samples lie beside it. Run lm-eval with --log_samples.")
    return found


def files_meeting(paths: Sequence[Path], conditions: Sequence[tuple[str, str]]) -> list[Path]:
    """Those of the tasks that the user picked, so that no other is read or remarked on."""
    tasks = pd.DataFrame({"task": list(map(_task, paths))})
    return list(compress(paths, rows_meeting(tasks, ["task"], [each for each in conditions if each[0] == "task"])))


def read_samples(paths: Sequence[Path], wanted: Collection[str]) -> Run:
    """`paths` are the tasks of one run."""
    corpus: dict[str, None] = {}
    rows = (sample for path in paths for sample in _samples(path, len(paths) > 1, corpus))
    samples, results = gather(rows, {*wanted, "filter", "task"}), _results(paths[0])
    notes = list(_on_results(results.get("results") or {}, samples))
    if corpus:
        notes.append(f"Left out, since a sample has no one number for them: {listed(corpus)}.")
    if "loglikelihood" in samples.scores:
        notes.append("A sample's 'perplexity' is its log-likelihood, and is so named. The perplexity is exp(-mean).")
    return Run(TOOL, list(paths), samples, _settings(paths, results), notes=notes)


def _task(path: Path) -> str:
    named = SAMPLES_FILE.fullmatch(path.name)
    return named["task"] if named else path.stem


def _samples(path: Path, several: bool, corpus: dict[str, None]) -> Iterator[Sample]:
    """Adds to `corpus` the metrics, such as BLEU, for which a sample holds only raw material."""
    task, met = _task(path), Counter[str]()
    with reading(path), path.open(encoding="utf-8-sig") as file:
        stream = JsonStream(file)
        for _ in stream.records():
            record = stream.value()
            item = as_id(record.get("doc_id"))
            if "filter" not in record:  # older releases write each filter's rows in turn, unnamed
                met[item] += 1
            scores = {}
            for name in metrics_in(record):
                if isnan(score := as_score(record.get(name))) and isinstance(record.get(name), list | dict | str):
                    corpus[name] = None
                else:
                    scores["loglikelihood" if name == "perplexity" else name] = score
            fields = flattened(record.get("doc")) | {"task": task, "filter": record.get("filter", met[item])}
            content = digest([record.get("doc"), record.get("doc_hash")]), digest(str(record.get("target")))
            whole = hash((task, content)) if record.get("doc") else UNKNOWN
            yield Sample(f"{task}/{item}" if several else item, "finished", scores, fields, *content, whole)


def metrics_in(record: Json) -> list[str]:
    return [name for name in record.get("metrics") or record if name not in _NOT_METRICS]


def _results(samples: Path) -> Json:
    """The run's totals and settings, if their file lies beside its samples."""
    named = SAMPLES_FILE.fullmatch(samples.name)
    beside = samples.parent.glob(f"*_{named['stamp']}.json") if named else ()
    for path in sorted(each for each in beside if not each.name.startswith("samples_")):
        with reading(path), path.open(encoding="utf-8-sig") as file:
            return JsonStream(file).pick(_RESULTS_KEYS)
    return {}


def _on_results(results: Json, samples: Samples) -> Iterator[str]:
    for (task, chosen), own in samples.scores.groupby([samples.fields["task"], samples.fields["filter"]], sort=False):
        for name, mean in own.mean().dropna().items():
            stated = (results.get(task) or {}).get(f"{name},{chosen}")
            yield from on_stated(TOOL, f"{name},{chosen} of {task}", stated, mean)


def _settings(paths: Sequence[Path], results: Json) -> Json:
    config, folder = results.get("config") or {}, paths[0].resolve().parent.name
    arguments = config.get("model_args") or {}
    if isinstance(arguments, str):
        arguments = dict(each.partition("=")[::2] for each in arguments.split(","))
    shots = {(results.get("n-shot") or {}).get(_task(path)) for path in paths}
    return {
        "model": results.get("model_name") or (folder.replace("__", "/") if "__" in folder else None),
        "task": _task(paths[0]) if len(paths) == 1 and SAMPLES_FILE.fullmatch(paths[0].name) else None,
        "num_fewshot": shots.pop() if len(shots) == 1 else None,
        "chat_template": bool(results.get("chat_template_sha")) if results else None,
        **{name: arguments.get(name) for name in ("revision", "peft", "dtype")},
        **flattened(config.get("gen_kwargs")),
    }
