"""Calls to llama-server, which takes several of OpenAI's parameters without a word and ignores or misreads them."""

import json
from dataclasses import replace
from itertools import accumulate

from jinja2 import TemplateError

from goalgraph._util.values import overlay
from goalgraph.errors import BadInputError
from goalgraph.models.calls import CallError, Fault, Request, before_stop
from goalgraph.models.direct import DirectClient
from goalgraph.models.local.template import CLOSING, QUESTION, ChatTemplate
from goalgraph.models.settings import TOOL_MODES, ModelSettings
from goalgraph.session import Json, Reply


class LlamaClient:
    """Gives each parameter the meaning that it has in the embedded engine."""

    def __init__(self, direct: DirectClient) -> None:
        self._direct = direct
        properties = self._ask("/props")
        self._sees_images = properties["modalities"]["vision"]
        self._template = ChatTemplate(properties["chat_template"], self._render)

    def check(self, settings: ModelSettings) -> list[str]:
        """Raise BadInputError for a setting that this model would not honour, and return what to tell the user."""
        try:
            self._variables(settings)
            return self._template.cautions(settings)
        except (BadInputError, TemplateError) as error:
            raise BadInputError(f"{settings.model}: {error}") from None

    def complete(self, request: Request) -> Reply:
        try:
            self._refuse_unreadable(request.messages)
            sent = self._as_understood(request)
        except (BadInputError, TemplateError) as error:
            raise CallError(str(error), Fault.FATAL) from None
        reply, settings = self._direct.complete(sent), request.settings
        if (text := before_stop(reply.text, settings.stop)) != reply.text:
            reply = replace(reply, text=text.strip(), finish_reason="tool_calls" if reply.tool_calls else "stop")
        if reply.reasoning and not reply.reasoning_tokens:
            reply = replace(reply, reasoning_tokens=len(self._ask("/tokenize", content=reply.reasoning)["tokens"]))
        return replace(reply, logprobs=_of_the_answer(reply, settings.top_logprobs or 0))

    def _variables(self, settings: ModelSettings) -> Json:
        if settings.api == "responses":
            raise BadInputError("llama-server's Responses API drops schemas and hides cut-offs, so leave api out.")
        return self._template.variables(settings)

    def _as_understood(self, request: Request) -> Request:
        settings, tools = request.settings, request.tools
        variables = self._variables(settings)
        changes: Json = {"reasoning_effort": None}
        if variables:
            changes["extra_body"] = overlay(settings.extra_body or {}, {"chat_template_kwargs": variables})
        if not self._template.thinks(variables):
            changes["thinking_budget"] = None
        if tools or self._template.thinks(variables):  # it would stop in a thought or a call too
            changes["stop"] = None
        if tools and settings.tool_choice not in (None, *TOOL_MODES):  # it takes a name for `auto`
            tools = [tool for tool in tools if tool["function"]["name"] == settings.tool_choice]
            changes |= {"tool_choice": "required", "parallel_tool_calls": False}
        return replace(request, settings=settings.model_copy(update=changes), tools=tools)

    def _refuse_unreadable(self, messages: list[Json]) -> None:
        """The server's own refusal of an image has the status of a failure that may pass."""
        parts = [part for each in messages if isinstance(each.get("content"), list) for part in each["content"]]
        kinds = {part.get("type") for part in parts if isinstance(part, dict)}
        if "file" in kinds:
            raise BadInputError("llama-server reads no files. Put the file's text in the message.")
        if "image_url" in kinds and not self._sees_images:
            raise BadInputError("it reads no images. Name a vision model, and its projector in LLAMA_ARG_MMPROJ.")

    def _render(self, variables: Json) -> str:
        try:
            return str(self._ask("/apply-template", messages=QUESTION, chat_template_kwargs=variables)["prompt"])
        except CallError as error:
            raise TemplateError(f"its chat template cannot be applied: {error}") from None

    def _ask(self, path: str, **fields: object) -> Json:
        body = json.dumps(fields).encode() if fields else None
        answer: Json = self._direct.send(path, self._direct.route.headers, body).json()
        return answer


def _of_the_answer(reply: Reply, alternatives: int) -> list[Json] | None:
    """The server gives the logprobs of the thinking and of a stop too, and alternatives unasked."""
    if not (reply.logprobs and reply.text):
        return None
    pieces = [bytes(each["bytes"]) for each in reply.logprobs]
    written, thought, answer = b"".join(pieces), reply.reasoning.encode(), reply.text.encode()
    after = written.find(CLOSING.encode()) + len(CLOSING) if thought and CLOSING.encode() in written else len(thought)
    start = written.find(answer, after)
    start = start if start >= 0 else len(written) - len(answer)
    return [
        each | {"top_logprobs": each["top_logprobs"][:alternatives]}
        for each, piece, end in zip(reply.logprobs, pieces, accumulate(map(len, pieces)), strict=True)
        if end > start and end - len(piece) < start + len(answer)
    ]
