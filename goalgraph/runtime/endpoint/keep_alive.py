"""Which connections may stay open. One in a pool that sessions share would break the next event loop to use it."""

from collections.abc import Mapping

_COOKIE = "goalgraph-client=seen"


class KeepAlive:
    """An arm's first async clients are given a cookie, so one that comes later without it is its session's own.

    `probed` are the arms that have had such a first session.
    """

    def __init__(self, probed: set[str], arm: str) -> None:
        self._probed = probed
        self._arm = arm
        self._has_marked_one = False

    def closing_headers(self, headers: Mapping[str, str]) -> list[str]:
        """For the answer to a request with these. There are none if the connection may stay open."""
        is_async = headers.get("x-stainless-async")
        if is_async == "false":
            return []
        # Frameworks that ask for the raw response keep their clients by address, and a port is used again.
        if is_async is None or "x-stainless-raw-response" in headers or _COOKIE in headers.get("cookie", ""):
            return ["Connection: close"]
        if self._arm in self._probed:
            return []
        self._has_marked_one = True
        return ["Connection: close", f"Set-Cookie: {_COOKIE}; Path=/v1"]

    def end(self) -> None:
        if self._has_marked_one:
            self._probed.add(self._arm)
