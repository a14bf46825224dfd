"""An agent's request that is in its provider's own format, and so goes there whole."""

from dataclasses import replace

from goalgraph._util.values import overlay
from goalgraph.errors import BadInputError
from goalgraph.models.calls import Native, Request
from goalgraph.models.formats import chat, messages, responses
from goalgraph.models.providers import PROVIDERS, Provider, is_called_directly, speaker_of
from goalgraph.models.settings import ModelSettings
from goalgraph.session import Json

# Anthropic has both in one field, of which the study may set half.
TOOL_PARAMETERS = ("tool_choice", "parallel_tool_calls")
_ANY_SERVER = ("server", "hosted_vllm")


def provider_of(settings: ModelSettings) -> Provider | None:
    """Whose rules hold for a model that we call ourselves; None for one that runs here, or that litellm calls."""
    if not is_called_directly(settings):
        return None
    return speaker_of(settings) if settings.provider == "openai" else PROVIDERS[settings.provider]


def takes_whole(settings: ModelSettings, path: str, provider: Provider | None, *, with_tools: bool) -> bool:
    """Whether the model is called in the format that has this path, with these settings."""
    if provider is None:
        return False
    if provider.name == "anthropic" or path == messages.PATH:
        return provider.name == "anthropic" and path == messages.PATH
    is_needed = responses.is_needed(settings, provider, with_tools=with_tools)
    if path == chat.PATH or is_needed:
        return is_needed == (path == responses.PATH)
    try:
        responses.fields_of(settings, provider, with_tools=with_tools)
    except BadInputError:  # only a chat has a seed, say
        return False
    return provider.name in ("openai", "azure") and settings.api is None


def body_of(native: Native, request: Request, planned: ModelSettings, provider: Provider) -> Json:
    """The agent's fields, under those of the `planned` settings."""
    with_tools, own = bool(native.body.get("tools")), request.parameters or {}
    settings = planned.with_parameters({name: own[name] for name in TOOL_PARAMETERS if name in own})
    theirs = overlay(native.body, native.parameters)
    if native.path == messages.PATH:
        ours = messages.fields_of(settings, provider, with_tools=with_tools)
        if settings.max_tokens is None and "max_tokens" in theirs:
            del ours["max_tokens"]
    elif native.path == responses.PATH:
        ours = responses.fields_of(settings, provider, with_tools=with_tools)
        del ours["store"]
        ours.pop("include", None)
        if settings.logprobs:
            ours["include"] = list(dict.fromkeys([*(theirs.get("include") or ()), "message.output_text.logprobs"]))
    else:
        if provider.name not in _ANY_SERVER:  # it has names of its own for some parameters
            settings, theirs = request.settings, native.body
        ours = chat.fields_of(settings, provider, with_tools=with_tools)
        theirs = _as_taken(theirs, request, provider)
    return overlay(theirs, ours, {"model": planned.name}, planned.extra_body or {})


def _as_taken(body: Json, request: Request, provider: Provider) -> Json:
    """Without what another provider's reply carried, and with the schema in words for a model that takes none."""
    may_lack_schemas = provider.schemas in ("none", "listed")
    ours = chat.body_of(request if may_lack_schemas else replace(request, schema=None), provider)
    if may_lack_schemas and request.schema and ours.get("response_format", {}).get("type") != "json_schema":
        body = {name: value for name, value in body.items() if name != "response_format"}
        body |= {name: ours[name] for name in ours.keys() & {"response_format"}}
    return body if ours["messages"] == body["messages"] else body | {"messages": ours["messages"]}
