"""HTTP through libcurl, which takes a third of urllib3's CPU and knows proxies, deadlines and keep-alive itself."""

import json
import ssl
import threading
from collections.abc import Mapping
from typing import IO, Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import pycurl
from pydantic_core import PydanticSerializationError, to_json

from goalgraph.models.calls import CallError, Fault

_UNREACHABLE = (
    *(pycurl.E_COULDNT_RESOLVE_HOST, pycurl.E_COULDNT_CONNECT, pycurl.E_SSL_CONNECT_ERROR),
    *(pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CACERT_BADFILE),
)
_BAD_PROXY = (pycurl.E_COULDNT_RESOLVE_PROXY, pycurl.E_UNSUPPORTED_PROTOCOL, pycurl.E_URL_MALFORMAT)
_LONGEST_CONNECT = 30.0
_SUCCESSES_TO_TRUST = 100


class Response(NamedTuple):
    status: int
    header_lines: list[bytes]
    text: str

    @property
    def headers(self) -> dict[str, str]:
        """By their names in lower case."""
        lines = (line.decode("latin-1").partition(":") for line in self.header_lines)
        return {name.lower(): value.strip() for name, _, value in lines}

    def json(self) -> Any:
        try:
            return json.loads(self.text)
        except ValueError:
            raise CallError(f"the answer is not JSON: {self.text}", Fault.PASSING) from None


class Connections:
    """To one server, for any number of threads. No redirection is followed, so a key goes nowhere else."""

    def __init__(self, address: str, timeout: float) -> None:
        self._address = address
        parts = urlsplit(address)  # which, from the environment, may hold a password
        self.shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._timeout = timeout
        self._idle: list[pycurl.Curl] = []
        self._successes = 0
        self._options = {
            pycurl.TIMEOUT_MS: max(1, round(1000 * timeout)),  # for the whole answer, however it trickles
            pycurl.CONNECTTIMEOUT_MS: round(1000 * _LONGEST_CONNECT),
            pycurl.TCP_KEEPALIVE: 1,  # or a router drops the line while a model thinks
            pycurl.ACCEPT_ENCODING: "",
            pycurl.PROXY: _proxy_for(address),
            pycurl.XFERINFOFUNCTION: lambda *counts: None,
            **(_certificates() if address.startswith("https") else {}),
        }

    def send(
        self, path: str, headers: Mapping[str, str], body: bytes | None = None, into: IO[bytes] | None = None
    ) -> Response:
        """POST `body`, or with none GET. A long answer can go `into` a file. Raises CallError if no whole one comes."""
        curl, lines = self._take(), list[bytes]()
        curl.setopt(pycurl.URL, (self._address + path).encode())
        curl.setopt(pycurl.HTTPHEADER, ["Expect:", *(f"{name}: {value}" for name, value in headers.items())])
        # Only an error's headers are of use, and reading each makes this thread wait for the interpreter.
        if is_reading_headers := self._successes < _SUCCESSES_TO_TRUST:
            curl.setopt(pycurl.HEADERFUNCTION, lines.append)
        else:
            curl.unsetopt(pycurl.HEADERFUNCTION)
        # The main thread must come back to Python now and then, or it would not hear of Ctrl-C.
        curl.setopt(pycurl.NOPROGRESS, threading.current_thread() is not threading.main_thread())
        if body is None:
            curl.setopt(pycurl.HTTPGET, True)
        else:
            curl.setopt(pycurl.POSTFIELDS, body)
        try:
            if into is None:
                data = curl.perform_rb()
            else:
                curl.setopt(pycurl.WRITEDATA, into)
                curl.perform()
                data = b""
            status = curl.getinfo(pycurl.RESPONSE_CODE)
            self._successes = self._successes + 1 if status == 200 else 0
            if status != 200 and not is_reading_headers and (seconds := curl.getinfo(pycurl.RETRY_AFTER)):
                lines.append(b"Retry-After: %d" % seconds)
            return Response(status, lines, data.decode("utf-8-sig", errors="replace"))
        except pycurl.error as error:
            raise self._failure(*error.args, is_sent=bool(curl.getinfo(pycurl.PRETRANSFER_TIME))) from None
        finally:
            self._idle.append(curl)

    def _take(self) -> pycurl.Curl:
        try:
            return self._idle.pop()
        except IndexError:
            curl = pycurl.Curl()
            for option, value in self._options.items():
                curl.setopt(option, value)
            return curl

    def _failure(self, code: int, reason: str, *, is_sent: bool) -> CallError:
        if code in _BAD_PROXY and self._options[pycurl.PROXY]:  # whose reason would quote its password
            return CallError(
                "cannot reach the proxy that HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names", Fault.UNREACHABLE
            )
        if code in _UNREACHABLE or (code == pycurl.E_OPERATION_TIMEDOUT and not is_sent):
            return CallError(f"cannot connect to {self.shown}: {reason}", Fault.UNREACHABLE)
        if code == pycurl.E_OPERATION_TIMEDOUT:
            reason = f"it was not complete after {self._timeout:g} s. If it needs longer, raise runner.timeout."
        return CallError(f"no answer from {self.shown}: {reason}", Fault.PASSING)


def encoded(body: Mapping[str, Any]) -> bytes:
    """As JSON. Providers refuse half of a surrogate pair, which a reply that was cut off can end with."""
    try:
        return to_json(body)  # in a third of the time that json takes
    except PydanticSerializationError:
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")


def _proxy_for(address: str) -> str:
    """As Python's own clients choose one; libcurl alone would miss HTTP_PROXY and the system's settings."""
    parts = urlsplit(address)
    if parts.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(parts.netloc):
        return ""
    proxies = getproxies()
    return proxies.get(parts.scheme) or proxies.get("all") or ""


def _certificates() -> dict[int, str]:
    """Those that Python trusts, which SSL_CERT_FILE and SSL_CERT_DIR can name; or else certifi's."""
    import certifi

    paths = ssl.get_default_verify_paths()
    return {pycurl.CAINFO: paths.cafile or certifi.where(), **({pycurl.CAPATH: paths.capath} if paths.capath else {})}
