"""A pooled HTTP client for OpenAI-compatible servers. It costs a small part of litellm's CPU per call."""

import json
import time
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError, SSLError

from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.wire import http_error, read_completion, request_body
from goalgraph.session import Reply

_BYTES_AT_ONCE = 2**16


class DirectClient:
    def __init__(self, api_base: str, key: str | None, timeout: float, connections: int) -> None:
        self._url = f"{api_base}/chat/completions"
        self._timeout = timeout
        self._keyless = key is None
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        manager = _pool_for(self._url, connections)
        # Past the manager, which would look the pool up and parse the address again for each call.
        through_proxy = isinstance(manager, urllib3.ProxyManager)
        self._pool = manager if through_proxy else manager.connection_from_url(self._url)
        self._target = self._url if through_proxy else urllib3.util.parse_url(self._url).request_uri

    def complete(self, request: Request) -> Reply:
        settings = request.settings
        body = json.dumps({"model": settings.name, **request_body(request), **settings.extra_parameters()}).encode()
        try:
            response, data = self._post(body)
        except (NewConnectionError, SSLError) as error:
            cause = error.__cause__ or error
            raise CallError(f"cannot connect to {self._url}: {cause}", Fault.UNREACHABLE) from None
        except HTTPError as error:
            raise CallError(f"no answer from {self._url}: {error}", Fault.PASSING) from None
        text = data.decode("utf-8-sig", errors="replace")
        if response.status == 404:
            text = f"from {self._url} (an api_base often ends in /v1): {text}"
        if response.status != 200:
            raise http_error(response.status, text, response.headers.get("Retry-After"), keyless=self._keyless)
        try:
            completion = json.loads(text)
        except ValueError:
            raise CallError(f"the answer is not JSON: {text}", Fault.PASSING) from None
        return read_completion(completion, request)

    def _post(self, body: bytes) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        """urllib3 times each read alone, so a server that trickles spaces would hold a call for ever."""
        deadline = time.monotonic() + self._timeout
        response = self._pool.urlopen(
            "POST",
            self._target,
            body=body,
            headers=self._headers,
            timeout=self._timeout,
            retries=False,
            redirect=False,
            preload_content=False,
        )
        parts = []
        while part := response.read1(_BYTES_AT_ONCE, decode_content=True):
            parts.append(part)
            if time.monotonic() > deadline:
                response.close()
                response.release_conn()
                raise HTTPError(f"it was not complete after {self._timeout:g} s")
        response.release_conn()
        return response, b"".join(parts)


def _pool_for(url: str, connections: int) -> urllib3.PoolManager:
    """urllib3 does not read the proxy variables by itself, as other HTTP clients do."""
    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    on_this_machine = parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not proxy or on_this_machine or proxy_bypass(parts.netloc):
        return urllib3.PoolManager(maxsize=connections)
    auth = urllib3.util.parse_url(proxy).auth
    return urllib3.ProxyManager(proxy, maxsize=connections, proxy_headers=urllib3.make_headers(proxy_basic_auth=auth))
