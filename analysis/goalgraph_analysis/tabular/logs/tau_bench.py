"""tau-bench's trajectories: an array with an object for each trial of each task."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from goalgraph_analysis.tabular.json_stream import JsonStream
from goalgraph_analysis.tabular.logs.run import UNKNOWN, Run, Sample, as_id, as_score, digest, flattened, gather

TOOL = "tau-bench"
_KEYS = ("task_id", "trial", "reward", "info")


def read_trajectories(path: Path, wanted: Collection[str]) -> Run:
    with path.open(encoding="utf-8-sig") as file:
        stream = JsonStream(file)
        return Run(TOOL, [path], gather((_sample(stream.pick(_KEYS)) for _ in stream.records()), wanted))


def _sample(record: dict[str, Any]) -> Sample:
    item, info = as_id(record.get("task_id")), record.get("info") or {}
    task = info.get("task") or {}
    fields = flattened(task) | {"user_cost": info.get("user_cost"), "trial": record.get("trial")}
    if "error" in info:  # tau-bench gives a trial that raised a reward of 0
        return Sample(item, "errored", {}, fields)
    parts = (task.get("instruction"), [task.get("actions"), task.get("outputs")], task)
    question, target, whole = (digest(each) if task else UNKNOWN for each in parts)
    return Sample(item, "finished", {"reward": as_score(record.get("reward"))}, fields, question, target, whole)
