"""Who may use the app: which names it answers to, which sites may call it, and whether it needs a token."""

import ipaddress
import re
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

TOKEN_COOKIE = "goalgraph_token"
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)


@dataclass(frozen=True)
class Refusal:
    status: int
    reason: str


@dataclass(frozen=True)
class Access:
    """Without a token, the app answers to this machine's loopback names alone. `names` are others, in lower case."""

    token: str | None = None
    names: frozenset[str] = frozenset()

    def refusal(self, request: HTTPConnection) -> Refusal | None:
        if not self._knows(request.headers.get("host", "").lower()):
            return Refusal(403, "The app does not answer to that host name. To add one: goalgraph serve --allow-host.")
        if _is_from_another_site(request):
            return Refusal(403, "Requests from other sites are refused. Type the app's address in the address bar.")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        bearer = bearer if scheme.lower() == "bearer" else ""
        offered = (bearer, request.cookies.get(TOKEN_COOKIE), token_in_link(request))
        if self.token and not any(map(self.accepts, filter(None, offered))):
            return Refusal(401, "The app needs its token. Open the link that it printed, or send it as a Bearer token.")
        return None

    def accepts(self, token: str) -> bool:
        return self.token is not None and secrets.compare_digest(token.encode(), self.token.encode())

    def _knows(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but not an address."""
        found = _HOST.fullmatch(host)
        name = found and (found[1] or found[2])
        return bool(name and (_is_loopback(name) or name in self.names or (self.token and _address(name))))


def access_for(host: str, names: Sequence[str], token: str | None) -> Access:
    """Further `names` to answer to come from other machines, so they too need a token. One is made if none is given."""
    if _is_loopback(host) and not names:
        return Access(token)
    known = frozenset(name.lower() for name in (host, socket.gethostname(), *names))
    return Access(token or secrets.token_urlsafe(24), known)


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" or (address is not None and address.is_loopback)


def token_in_link(request: HTTPConnection) -> str | None:
    return request.query_params.get("token") if _is_front_page(request) else None


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_front_page(request: HTTPConnection) -> bool:
    return bool(request.scope.get("method") == "GET" and request.scope["path"] == "/")


def _is_from_another_site(request: HTTPConnection) -> bool:
    """GET /generate changes things, so a GET is checked like the rest. Another port is another site."""
    headers = request.headers
    if _is_front_page(request) and headers.get("sec-fetch-dest") == "document":
        return False  # a link to the app, which only shows it
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return True
    source = headers.get("origin") or headers.get("referer")
    try:
        return source is not None and urlsplit(source).netloc.lower() != headers["host"].lower()
    except ValueError:
        return True
