"""Builds workflow documents, scripts each of their agents on the loopback server, and keeps what each was sent."""

import json
import re
from collections import defaultdict
from functools import cache

from goalgraph.plan.conf import Conf
from support.server import schema_of

DONE = {"id": "done", "kind": "stop", "name": "Done"}


def agent(id, role="builder", **fields):
    base = {"id": id, "kind": "agent", "name": id, "role": role, "brief": f"Brief of <{id}>."}
    return base | {"outputs": [f"words of {id}"]} | fields


def critic(id="critic", **fields):
    return agent(id, "critic", **fields)


def check(id, run=None, kind="command", passes="exit code 0", **fields):
    own = {"kind": kind, "pass": passes, **fields} | ({"run": run} if run else {})
    return {"id": id, "kind": "check", "name": id, "check": own}


def gate(id="gate", **fields):
    return {"id": id, "kind": "human-gate", "name": id, "prompt": "Go on?", **fields}


def edge(source, target, when="always", **fields):
    when = when if when in ("always", "pass", "fail") else {"verdict": when}
    return {"id": f"{source}-{target}", "from": source, "to": target, "when": when, **fields}


def loop(members, back, *stops, id="loop", **fields):
    return {"id": id, "name": id, "members": members.split(), "back": back.split(), "stops": list(stops), **fields}


def cap(n, **fields):
    return {"kind": "max-iterations", "n": n, **fields}


def budget(limit, measure="dispatches", **fields):
    return {"kind": "budget", "measure": measure, "limit": limit, **fields}


def document(nodes, edges, *loops, **fields):
    parts = {"nodes": nodes, "edges": edges, "loops": list(loops)}
    return {"grooph": 0, "id": "flow", "name": "Flow", "version": 1, **parts, **fields}


def reviewed(*stops, more=(), to_critic=None, back=None):
    """A builder and a critic that sends work back."""
    edges = [
        edge("builder", "critic", **(to_critic or {})),
        edge("critic", "builder", "fail", **(back or {})),
        edge("critic", "done", "pass"),
    ]
    return document([agent("builder"), critic(), DONE, *more], edges, loop("builder critic", "critic-builder", *stops))


def writes(files, **fields):
    return {"files": [{"path": path, "content": text} for path, text in files.items()], "report": "Done.", **fields}


def _is_a_question(note):
    return note["at"].startswith(("node:", "edge:")) and note["outcome"] == "halt"


@cache
def _root_of_every_lab():
    """Composing it again for each command would take most of these tests' time."""
    return Conf().root()


class Crew:
    """Each agent gives its listed replies in turn, and then repeats the last. A bare word serves as a verdict."""

    def __init__(self, lab, server, monkeypatch):
        root = _root_of_every_lab()
        monkeypatch.setattr(Conf, "root", lambda self: root)
        self.lab, self.server = lab, server
        self.folder = lab.path / "mlruns" / "workflows" / "flow" / "main"
        self.work = self.folder / "work"
        self.prompts = defaultdict(list)
        self.replies = {}
        self.words = ["workflow", "run", "flow.grooph.json", "--json", *server.overrides]
        server.respond = self._respond

    def save(self, flow, name="flow"):
        self.lab.write(f"{name}.grooph.json", json.dumps(flow))

    def run(self, flow, *words, files=None, **replies):
        """Returns the JSON that the command printed."""
        self.save(flow)
        self.replies = replies
        for name, text in (files or {}).items():
            self.lab.write(f"project/{name}", text)
        return self.again(*words, *(["--from", "project"] if files else [])).json

    def again(self, *words):
        return self.lab.command(*self.words, *words)

    def refusal(self, flow, *words):
        self.save(flow)
        result = self.again(*words)
        assert (result.status, self.server.requests) == (2, []), result.err
        return result.err

    def notes(self, at=""):
        notes = map(json.loads, (self.folder / "notes.jsonl").read_text().splitlines())
        results = (note for note in notes if note.get("outcome") != "started" and not _is_a_question(note))
        return [note for note in results if note["at"].startswith(at)]

    @property
    def order(self):
        return " ".join(note["at"].removeprefix("node:") for note in self.notes("node:"))

    def _respond(self, body):
        prompt = "\n".join(message["content"] for message in body["messages"])
        node = re.findall(r"Brief of <([\w-]+)>", prompt)[-1]
        self.prompts[node].append(prompt)
        replies = self.replies.get(node, ["pass" if schema_of(body) else f"Said by {node}."])
        reply = replies[min(len(self.prompts[node]), len(replies)) - 1]
        reply = reply(body) if callable(reply) else reply
        fields = (schema_of(body) or {}).get("properties", {})
        if reply in fields.get("verdict", {}).get("enum", ()):
            reply = dict.fromkeys(schema_of(body)["required"], f"Found by {node}.") | {"verdict": reply}
        is_answer = isinstance(reply, dict) and "content" not in reply
        return json.dumps(reply) if is_answer else reply
