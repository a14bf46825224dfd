"""An HTTP client for litellm that hundreds of threads can share."""

import weakref
from queue import Empty, LifoQueue
from typing import Any

import httpx
from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

from goalgraph.models.adapters.credentials import drop_account_headers


class LeasingClient(httpx.Client):
    """Lends each request a client of its own.

    httpx's shared pool can close a connection that another thread is reading, which then waits out its whole time-out.
    It also checks every connection for every request.
    """

    def __init__(self) -> None:
        self._certificates = get_ssl_configuration()
        self._idle: LifoQueue[httpx.Client] = LifoQueue()
        super().__init__(verify=self._certificates)
        weakref.finalize(self, _close_all, self._idle)  # litellm holds this client, and never closes it

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        drop_account_headers(request)
        try:
            client = self._idle.get_nowait()
        except Empty:
            client = httpx.Client(verify=self._certificates)
        try:
            return client.send(request, **options)
        finally:
            self._idle.put(client)


def _close_all(clients: LifoQueue[httpx.Client]) -> None:
    while not clients.empty():
        clients.get().close()
