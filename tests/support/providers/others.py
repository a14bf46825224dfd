"""Cohere's v2 chat and Ollama's /api/chat, as far as litellm uses them."""

import re

from support.providers import chat
from support.providers.answers import THINKING, Prompt, as_text, text_of
from support.providers.rules import RefusedError, check_ranges, model_row, refuse_if, subschemas
from support.providers.service import Provider

_COHERE_FIELDS = "model messages stream tools strict_tools documents citation_options response_format safety_mode"
_COHERE_FIELDS += " max_tokens stop_sequences temperature seed frequency_penalty presence_penalty k p logprobs"
_COHERE_FIELDS += " tool_choice thinking priority"
_COHERE_FINISHES = {"stop": "COMPLETE", "length": "MAX_TOKENS", "tool_calls": "TOOL_CALL"}
_NOT_IN_SCHEMAS = {"allOf", "oneOf", "not", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength"}
_OLLAMA_FIELDS = "model messages tools format options stream think keep_alive truncate shift logprobs top_logprobs"


def _prompt(body, **rest):
    turns = [(each["role"], text_of(each.get("content"))) for each in body["messages"]]
    return Prompt(turns, {tool["name"]: tool.get("parameters") for tool in chat.functions(body)}, **rest)


def _check_cohere_schema(schema):
    refuse_if(schema.get("type") != "object", "invalid request: the top level of a schema must be an object")
    for _, part in subschemas(schema):
        for key in part.keys() & _NOT_IN_SCHEMAS:
            raise RefusedError(f"invalid request: response_format validation: unsupported keyword '{key}'")
        pattern = re.sub(r"\\.|\[(\\.|[^]])*]", "", part.get("pattern", ""))  # without escapes and sets
        refuse_if(re.search(r"[$^]|\(\?<?[=!]", pattern), "invalid request: anchors and lookaround are not supported")
        loose = part.get("type") == "object" and not part.get("required")
        refuse_if(loose, "invalid request: `object` type must have at least one required field")


def _cohere(service, body):
    for key in body:
        refuse_if(
            key not in _COHERE_FIELDS.split(), f"unknown field: parameter '{key}' is not a valid field", status=422
        )
    row = model_row(body["model"], "cohere_chat") or model_row(f"cohere_chat/{body['model']}", "cohere_chat")
    refuse_if(not row, f"model '{body['model']}' not found", status=404)
    check_ranges(body, p=(0.01, 0.99), k=(0, 500), seed=(0, 2**64), max_tokens=(1, row["max_output_tokens"]))
    form = body.get("response_format") or {"type": "text"}
    refuse_if(form["type"] not in ("text", "json_object"), "invalid request: unknown response_format")
    refuse_if(
        form["type"] != "text" and body.get("tools"), "invalid request: response_format cannot be used with tools"
    )
    schema = form.get("json_schema")
    if schema:
        _check_cohere_schema(schema)
    prompt = _prompt(
        body,
        choice=body.get("tool_choice", "auto").lower(),
        schema=schema or (None if form["type"] == "text" else {"type": "object"}),
        limit=body.get("max_tokens"),
        stop=body.get("stop_sequences", []),
    )

    def write(answer):
        message = {"role": "assistant", "content": [{"type": "text", "text": answer.text}]}
        if answer.calls:
            message = {"role": "assistant", "tool_plan": "I will use a tool.", "tool_calls": []}
        for index, (name, arguments) in enumerate(answer.calls):
            function = {"name": name, "arguments": as_text(arguments)}
            message["tool_calls"].append({"id": prompt.call_id(index), "type": "function", "function": function})
        tokens = {"input_tokens": prompt.tokens, "output_tokens": answer.tokens}
        usage, finish = {"billed_units": tokens, "tokens": tokens}, _COHERE_FINISHES.get(answer.finish)
        return {"id": "c1", "finish_reason": finish or answer.finish.upper(), "message": message, "usage": usage}

    return prompt, write


def _ollama(service, body):
    """Any model's name will do. The reply is one line, which is also a whole stream."""
    service.ignored += [key for key in body if key not in _OLLAMA_FIELDS.split()]
    for message in body["messages"]:
        refuse_if(isinstance(message.get("content"), list), "json: cannot unmarshal array into content of type string")
        as_string = any(isinstance(call["function"]["arguments"], str) for call in message.get("tool_calls") or ())
        refuse_if(as_string, "json: cannot unmarshal string into tool_calls.function.arguments")
    options, form, think = body.get("options") or {}, body.get("format"), body.get("think")
    prompt = _prompt(
        body,
        schema={"type": "object"} if form == "json" else form or None,
        thinking=THINKING["medium" if think is True else think or "none"],
        limit=options["num_predict"] if options.get("num_predict", -1) > 0 else None,
        stop=options.get("stop") or [],
    )
    while prompt.tokens > options.get("num_ctx", 4096):
        refuse_if(body.get("truncate") is False, "the input length exceeds the context length")
        service.ignored.append("the start of the chat, which does not fit the context")
        old = [turn for turn in prompt.turns[:-1] if turn[0] != "system"]
        if not old:
            break
        prompt.turns.remove(old[0])

    def write(answer):
        message = {"role": "assistant", "content": answer.text}
        if answer.thinking:
            message["thinking"] = "Let me think."
        if answer.calls:
            message["tool_calls"] = [{"function": {"name": name, "arguments": given}} for name, given in answer.calls]
        return {
            "model": body["model"],
            "created_at": "2020-01-02T03:04:05Z",
            "message": message,
            "done": True,
            "done_reason": "length" if answer.finish == "length" else "stop",
            "prompt_eval_count": prompt.tokens,
            "eval_count": answer.tokens + answer.thinking,
        }

    return prompt, write


PROVIDERS = {
    "cohere": Provider(
        base="/v2/chat",  # litellm takes the whole URL
        variables=("COHERE_API_BASE", "COHERE_API_KEY"),
        error=lambda refusal: {"id": "e1", "message": refusal.message},
        check_headers=chat.check_bearer,
        models={"": _cohere},
    ),
    "ollama": Provider(
        base="",
        variables=("OLLAMA_API_BASE",),
        error=lambda refusal: {"error": refusal.message},
        check_headers=lambda service, headers: None,
        models={"/api/chat": _ollama},
        routes={"POST /api/show": lambda service, call: {"template": "{{ .Tools }}", "capabilities": ["tools"]}},
    ),
}
