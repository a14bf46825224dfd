"""Plays one session whose subject is an agent behind an endpoint."""

from contextlib import closing

import httpx

from goalgraph.models.gateway import Gateway
from goalgraph.runtime.journal import read_journal
from goalgraph.runtime.play import play_alone

HELLO = [{"role": "user", "content": "Hello"}]
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(64))


def played(folder, agent, socket=None, **settings):
    """What `agent` returns when it is given an endpoint for all the roles, and the journal's calls."""
    returned = []

    def subject(session):
        with session.endpoint(*(name for name in settings if name != "limits"), socket=socket) as model:
            returned.append(agent(model))

    with closing(Gateway(timeout=20, retries=0)) as gateway:
        play_alone(subject, settings, folder / "journal.jsonl", gateway)
    calls = [entry for entry in read_journal(folder / "journal.jsonl") if entry["kind"] == "call"]
    return returned[0] if returned else None, calls


def post(model, path, body, **headers):
    """Without loading certificates, which takes longer than a test's calls."""
    return httpx.post(model.base_url + path, json=body, headers={"x-api-key": model.api_key, **headers}, verify=False)
