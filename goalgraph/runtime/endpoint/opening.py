"""An endpoint's life: from its token and its address to what leaving its `with` means for the session."""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from goalgraph.errors import hint
from goalgraph.models.calls import CallError, Fault
from goalgraph.models.keys import provider_keys
from goalgraph.runtime.branch import Branch
from goalgraph.runtime.endpoint.calls import Caller, Host
from goalgraph.runtime.endpoint.crossing import owning
from goalgraph.runtime.endpoint.deliveries import Deliveries
from goalgraph.runtime.endpoint.handler import Service, serve
from goalgraph.runtime.endpoint.keep_alive import KeepAlive
from goalgraph.runtime.endpoint.listener import LOOPBACK, Listener
from goalgraph.runtime.guards import Halt
from goalgraph.runtime.limits import Meter
from goalgraph.session import Endpoint

_TIMED_OUT = (
    "the agent's client timed out on a call that the provider had yet to answer. "
    "The reply is kept for the next attempt. Give the client a longer time-out."
)


@contextmanager
def open_endpoint(
    host: Host, roles: Sequence[str], path: Path | None, cause: str, at_end: Callable[[Callable[[], None]], object]
) -> Iterator[Endpoint]:
    """`at_end` takes what must run when the session ends, since a subject may hang in here."""
    branch = host.branch
    with branch.unscorable():
        for role in (role for role in roles if not isinstance(role, str) or role not in host.models):
            raise ValueError(f"there is no model block '{role}' in the settings. {hint(str(role), host.models)}")
        branch.go_by_request(cause, roles=list(roles))
        keys = provider_keys([each for model in host.models.values() for each in model.line_up()])
        keep_alive = KeepAlive(branch.live.endpoints.probed if branch.live else set(), host.arm)
        deliveries = Deliveries(may_be_killed=cause == "run")
        service = Service(
            f"sk-goalgraph-{secrets.token_hex(24)}", roles, branch, Caller(host, roles), deliveries, keys, keep_alive
        )
        listener = Listener(partial(serve, service), partial(_halt, branch), path)
        at_end(listener.close)
    quarantine, origin = branch.live and branch.live.quarantine, f"http://{LOOPBACK}:{listener.port}"
    try:
        with quarantine.allowing((LOOPBACK, listener.port), str(path)) if quarantine else nullcontext():
            try:
                with owning(listener.port, branch, host.session_id), _counted_by(branch.meter):
                    yield Endpoint(f"{origin}/v1", service.token, roles[0], _variables(origin, service.token), path)
            finally:
                listener.close()
                keep_alive.end()
    except (Halt, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException:
        _raise_any_failure(service)
        if not (branch.meter and branch.meter.met):  # or it is how the agent took being refused
            raise
    else:
        _raise_any_failure(service)


@contextmanager
def _counted_by(meter: Meter | None) -> Iterator[None]:
    if meter:
        meter.open_endpoints += 1
    try:
        yield
    finally:
        if meter:
            meter.open_endpoints -= 1


def _raise_any_failure(service: Service) -> None:
    """Whatever the agent made of it, a provider's failure is no answer."""
    meter = service.branch.meter
    with service.branch.unscorable():
        if meter and meter.met:
            return
        for error in service.caller.refused.values():
            raise error
        if service.deliveries.any_came_too_late():
            raise CallError(_TIMED_OUT, Fault.PASSING)


def _halt(branch: Branch, error: Exception) -> None:
    with suppress(Halt), branch.unscorable():
        raise error


def _variables(origin: str, token: str) -> dict[str, str]:
    """Anthropic's SDK adds the /v1 itself. A proxy that the user has set could not reach our loopback."""
    unproxied = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), LOOPBACK]))
    return {
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{origin}/v1"),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"), origin),
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), token),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), unproxied),
    }
