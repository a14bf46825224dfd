"""A script's side of the HTTP API, and a model whose replies show whom it was speaking for."""

import json
import re
from random import Random

from goalgraph.session import Match
from support.cast import review, role_of
from support.server import schema_of

# With no recall and no routes, the embedding model is never loaded.
LIGHT = "graph_memory_mode=none"
JSON = {"Content-Type": "application/json"}


class Api:
    """Each call checks its status, and gives the JSON."""

    def __init__(self, http):
        self.http = http

    def get(self, path, status=200, **query):
        return _checked(self.http.get(path, params=query), status)

    def post(self, path, status=200, **body):
        return _checked(self.http.post(path, content=json.dumps(body), headers=JSON), status)

    def set(self, **settings):
        return self.post("/update_user_settings", **settings)["settings"]

    def refusal(self, path, **body):
        return self.post(path, 400, **body)["error"]

    def play(self, turns, message=""):
        chat = self.post("/submit", user_message=message, max_turns=turns)
        while chat["play"]:
            chat = self.get("/generate")
        return chat

    def rows(self, **query):
        return self.get("/export_run_data", format="json", **query)

    def aims(self, agent, **query):
        return [node["id"] for node in self.get(f"/graph_info/{agent}", **query)["nodes"][1:]]


def _checked(response, status):
    assert response.status_code == status, response.text
    return response.json()


def prompt_of(body):
    return "\n".join(message["content"] for message in body["messages"])


class Troupe:
    """Answers every role. Aims and lines are numbered, and name the agent of the prompt."""

    def __init__(self, **verdict):
        self.verdict = verdict or {"rating": 1, "status": "abandon"}
        self.moves = []
        self.calls = []

    def __call__(self, body):
        role, prompt = role_of(body), prompt_of(body)
        self.calls.append((role, prompt))
        name = re.match(r"You (?:are|coach) (\S+?)\.?\s", prompt)[1]
        number = len(self.prompts(role))
        if role == "planner":
            return json.dumps({"aim": f"Try plan {number} of {name}.", "first_step": "Begin."})
        if role == "judge":
            return json.dumps(review(**self.verdict))
        said = self.moves.pop(0) if self.moves else f"Line {number} of {name}."
        return json.dumps({next(iter(schema_of(body)["properties"])): said})

    def prompts(self, role):
        return [prompt for each, prompt in list(self.calls) if each == role]


class ByChance:
    """Stands in for the embedding model, where any fixed scores will do."""

    def nearest(self, text, candidates, k):
        matches = [Match(each, round(Random(ascii(text + each)).uniform(0.3, 0.8), 5)) for each in candidates]
        return sorted(matches, key=lambda match: -match.similarity)[:k]

    def rank(self, texts, candidates, k):
        found = (self.nearest(text, candidates, k) for text in texts)
        return [[(candidates.index(each.text), each.similarity) for each in matches] for matches in found]

    def similar_pairs(self, texts, above, most):
        return []
