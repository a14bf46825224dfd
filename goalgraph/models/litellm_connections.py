"""litellm's connections: shared among hundreds of threads, and carrying no credential that is not their address's."""

import os
import weakref
from queue import Empty, LifoQueue
from typing import Any

import httpx
import litellm
from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

from goalgraph.errors import BadInputError
from goalgraph.models.keys import address_of, is_at_home, is_providers_host, key_for, origin
from goalgraph.models.settings import ModelSettings

# Given no key, litellm would look for one.
NO_KEY = "none"
_LITELLMS_STAND_INS = ("fake-api-key", "stub-xinference-key")
# These have no host of their own, so their key can only be meant for the user's address.
_SELF_HOSTED = (
    *("azure", "databricks", "heroku", "snowflake", "watsonx"),
    *("hosted_vllm", "litellm_proxy", "llamafile", "lm_studio", "xinference"),
)
# These send a login that they fetch for themselves, whatever key they are given.
_SIGNED_IN = (
    "bedrock",
    "chatgpt",
    "gdc",
    "gigachat",
    "github_copilot",
    "microsoft",
    "oci",
    "sagemaker",
    "sap",
    "vertex",
)


def key_to_pass(settings: ModelSettings) -> str | None:
    """None leaves litellm to find the provider's own key, and NO_KEY keeps it from finding any."""
    if settings.provider.startswith(_SIGNED_IN):
        is_bearer = settings.api_key_env and settings.provider.startswith("bedrock")
        if not (is_at_home(settings) or is_bearer or settings.provider == "chatgpt"):  # which takes no api_base
            raise BadInputError(
                f"{settings.model} would send your login to {address_of(settings)}, which is not its provider's host. "
                "Leave api_base out, or name that server's model as openai/NAME, with its key in api_key_env."
            )
        return key_for(settings)
    if settings.api_key_env:
        return key_for(settings)
    try:
        _, route, found, usual_address = litellm.get_llm_provider(settings.model)
    except litellm.BadRequestError as error:
        raise BadInputError(f"{settings.model}: {error}") from None
    is_usual = origin(usual_address) == origin(settings.api_base) and origin(usual_address)[0] == "https"
    if not (is_at_home(settings) or is_usual or settings.provider.startswith(_SELF_HOSTED)):
        return NO_KEY
    # Where one of these finds no key of its own, litellm sends OpenAI's.
    borrows = route in (*litellm.openai_compatible_providers, "openai", "custom_openai", "aiohttp_openai")
    is_its_own = route == settings.provider and route in ("openai", "azure_ai")
    return NO_KEY if borrows and not is_its_own and found in (None, "", *_LITELLMS_STAND_INS) else None


def drop_account_headers(request: httpx.Request) -> None:
    """OpenAI's SDK adds the organisation, the project and OPENAI_CUSTOM_HEADERS to a request for any provider."""
    redirections = filter(None, map(os.environ.get, ("OPENAI_BASE_URL", "OPENAI_API_BASE")))
    there = f"{request.url.scheme}://{request.url.netloc.decode()}"
    if is_providers_host("openai", there) or origin(there) in map(origin, redirections):
        return
    custom = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n"))
    added = [(name.strip(), value.strip()) for name, _, value in custom if name.strip()]
    for name in ("OpenAI-Organization", "OpenAI-Project", *(n for n, v in added if request.headers.get(n) == v)):
        request.headers.pop(name, None)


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
