"""A load test, not an experiment: every session is one SDK agent behind its endpoint."""

from typing import Any

from sdk_agent import converse

from goalgraph import Session, Study


async def play(session: Session) -> dict[str, Any]:
    with session.endpoint() as model:
        address = {"base_url": model.base_url, "api_key": model.api_key}
        return {"answer": await converse(model.name, session.replicate, session.config.turns, **address)}


study = Study(subject=play, base={"turns": 20}, arms={"agent": {}})
