"""Scripts each of the agent's roles on the loopback server, and keeps what each was sent."""

import json
from collections import defaultdict

from support.server import schema_of

GOOD = (
    "Was the red lighthouse open today, then?",
    "Will my green bicycles arrive soon, please?",
    "Honestly, who paints a fence blue at night?",
)
BAD = "This one has nothing that is wanted."
TOPICS = ("Try long words.", "Try naming an animal.", "Try a short command.", "Try the past tense.", "Try rhyming.")
_AIDS = {
    "subgoals": [["Look around."]],
    "summary": [{"summary": "Nothing has worked."}],
    "importance": [5],
    "facts": [[]],
    "outdated": [[]],
    "entities": [["key"]],
}


def review(rating=4, status="continue", next_aim="Try something else.", suggestion="Use a colour."):
    fields = {"justification": "Because.", "suggestion": suggestion, "next_aim": next_aim}
    return {"rating": rating, "aim_status": status, **fields}


def role_of(body):
    fields = schema_of(body)["properties"]
    marks = {"rating": "judge", "first_step": "planner", "choice": "fork", "reply": "patient"}
    marks |= {name: name for name in _AIDS}
    return next((role for mark, role in marks.items() if mark in fields), "actor")


class Cast:
    """Each role gives its listed replies in turn, and then repeats the last.

    A role that is named for its reply's field, such as `facts`, may give just that field's value.
    """

    def __init__(self, lab, server):
        self.lab, self.server = lab, server
        self.prompts = defaultdict(list)
        self._runs = 0

    def play(self, settings, *, study="", **replies):
        """Run one arm and return its turn rows."""
        planner = [{"aim": aim, "first_step": "Start small."} for aim in TOPICS]
        replies = {"actor": [BAD], "judge": [review()], "planner": planner, **_AIDS, **replies}
        self.prompts.clear()

        def respond(body):
            role = role_of(body)
            self.prompts[role].append("\n".join(message["content"] for message in body["messages"]))
            reply = replies[role][min(len(self.prompts[role]), len(replies[role])) - 1]
            if role == "actor" and isinstance(reply, str):
                reply = {next(name for name in schema_of(body)["properties"] if name != "reason"): reply}
            elif role in _AIDS and not isinstance(reply, str | dict):
                reply = {role: reply}
            return reply if isinstance(reply, str) else json.dumps(reply)

        self.server.respond = respond
        self._runs += 1
        self.lab.study(f"study = Study(arms={{'a': {settings!r}}}, {study})")
        self.lab.run(*self.server.overrides, "runner=serial", "--name", f"run{self._runs}")
        return self.lab.export("--turns")

    @property
    def outcomes(self):
        return self.lab.export()[-1]

    def journal(self, kind, session_id="a-r0"):
        path = self.lab.folder(name=f"run{self._runs}") / "sessions" / f"{session_id}.jsonl"
        return [entry for entry in map(json.loads, path.read_text().splitlines()) if entry["kind"] == kind]

    def artifact(self, name, session_id="a-r0"):
        entries = self.journal("attachment", session_id)
        return next(entry["content"]["text"] for entry in entries if entry["name"] == name)


def column(rows, name):
    return [row[name] for row in rows]
