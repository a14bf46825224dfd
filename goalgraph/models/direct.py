"""A pooled HTTP client for OpenAI-compatible servers. It costs a small part of litellm's CPU per call."""

import json
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError, SSLError

from goalgraph.models.client import CallError, Fault, Request
from goalgraph.models.keys import key_for
from goalgraph.models.settings import ModelSettings
from goalgraph.models.wire import http_error, read_completion, request_body
from goalgraph.session import Reply


class DirectClient:
    def __init__(self, settings: ModelSettings, timeout: float, connections: int) -> None:
        self._url = f"{settings.api_base}/chat/completions"
        self._timeout = timeout
        self._headers = {"Content-Type": "application/json"}
        if key := key_for(settings):
            self._headers["Authorization"] = f"Bearer {key}"
        self._pool = _pool_for(self._url, connections)

    def complete(self, request: Request) -> Reply:
        body = json.dumps({"model": request.settings.name, **request_body(request)}).encode()
        try:
            response = self._pool.request(
                "POST", self._url, body=body, headers=self._headers, timeout=self._timeout, retries=False
            )
        except (NewConnectionError, SSLError) as error:
            cause = error.__cause__ or error
            raise CallError(f"cannot connect to {self._url}: {cause}", Fault.UNREACHABLE) from None
        except HTTPError as error:
            raise CallError(f"no answer from {self._url}: {error}", Fault.PASSING) from None
        text = response.data.decode("utf-8-sig", errors="replace")
        if response.status != 200:
            raise http_error(response.status, text, response.headers.get("Retry-After"))
        try:
            completion = json.loads(text)
        except ValueError:
            raise CallError(f"the answer is not JSON: {text}", Fault.PASSING) from None
        return read_completion(completion, request)


def _pool_for(url: str, connections: int) -> urllib3.PoolManager:
    """urllib3 does not read the proxy variables by itself, as other HTTP clients do."""
    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    on_this_machine = parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not proxy or on_this_machine or proxy_bypass(parts.netloc):
        return urllib3.PoolManager(maxsize=connections)
    auth = urllib3.util.parse_url(proxy).auth
    return urllib3.ProxyManager(proxy, maxsize=connections, proxy_headers=urllib3.make_headers(proxy_basic_auth=auth))
