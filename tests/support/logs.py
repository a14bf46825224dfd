"""Small logs, laid out as Inspect, lm-eval and tau-bench write them."""

import json
import zipfile


def sample(item, value, epoch=1, **more):
    scores = {} if value is None else {"match": {"value": value}}
    return {"id": item, "epoch": epoch, "input": f"Q{item}", "target": f"A{item}", "scores": scores} | more


def graded(grades, **more):
    """A sample for each letter, numbered from 1."""
    return [sample(item, grade, **more) for item, grade in enumerate(grades, 1)]


def inspect_log(lab, name, samples, *, ids=None, epochs=1, header=None, **spec):
    ids = ids or list(dict.fromkeys(each["id"] for each in samples))
    spec = {"task": "quiz", "model": "lab/one", "dataset": {"sample_ids": ids}, "config": {"epochs": epochs}} | spec
    log = {"version": 2, "status": "success", "eval": spec} | (header or {})
    if not name.endswith(".eval"):
        return lab.write(name, json.dumps(log | {"samples": samples}, indent=2))
    with zipfile.ZipFile(lab.path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        for each in samples:
            archive.writestr(f"samples/{each['id']}_epoch_{each['epoch']}.json", json.dumps(each))
        archive.writestr("_journal/start.json" if log["status"] == "started" else "header.json", json.dumps(log))
    return lab.path / name


def lm_eval_samples(lab, folder, task, scores, filter="none", stamp="2026-01-02T03-04-05.678"):
    """`scores` holds each document's metrics."""
    rows = [
        {"doc_id": number, "doc": {"q": f"{task} {number}", "topic": number // 2}, "target": str(number), "resps": []}
        | {"filter": filter, "metrics": list(own), **own}
        for number, own in enumerate(scores)
    ]
    return lab.write(f"{folder}/samples_{task}_{stamp}.jsonl", "\n".join(map(json.dumps, rows)))


def trajectories(lab, name, rewards):
    """`rewards` holds each task's trials. None is one that raised."""
    rows = [
        {"task_id": task, "reward": reward or 0.0, "traj": [], "trial": trial}
        | {"info": {"error": "timed out"} if reward is None else {"task": {"instruction": f"Do {task}", "actions": []}}}
        for task, own in enumerate(rewards)
        for trial, reward in enumerate(own)
    ]
    return lab.write(name, json.dumps(rows, indent=2))


def analyze(lab, *words):
    return lab.command("analyze", *map(str, words), "--json")


def said(result, text):
    return any(text in caution for caution in result.json["cautions"])


def figures(result, score):
    """Each arm's mean, standard error and number of items, in one list."""
    found = result.json
    return [
        figure
        for arm in found["arms"]
        for figure in (
            found["means"][score][arm],
            found["standard_errors"][score][arm],
            found["counts"][score][arm]["n"],
        )
    ]
