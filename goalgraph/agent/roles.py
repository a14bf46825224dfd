"""The roles that may have a model of their own, beside the actor and the judge."""

from goalgraph.session import Session

MEMORY_ROLE, PERSONA_ROLE = "memory", "patient"


def own_or_actor(session: Session, role: str) -> str:
    """The model block that plays `role`."""
    return role if role in session.config else "actor"
