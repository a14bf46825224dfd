"""OpenAI and Azure: the chat and Responses routes, and what each model refuses."""

import re
from dataclasses import replace

from support.providers import chat, openai_batches
from support.providers.answers import THINKING, Prompt, as_text, digest, text_of
from support.providers.rules import check_ranges, checked, has_type, model_row, refuse_if, subschemas
from support.providers.service import Provider

_NOT_STRICT = {"allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas", "uniqueItems"}
_NOT_STRICT |= {"contains", "minProperties", "maxProperties", "propertyNames", "unevaluatedProperties"}
_FORMATS = (None, "date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")


def check_strict(schema, param):
    def refuse(broken, problem, path=()):
        refuse_if(broken, f"Invalid schema for {param}: In context={path}, {problem}.", param, "invalid_json_schema")

    refuse(schema.get("type") != "object" or "anyOf" in schema, "schema must be a JSON Schema of 'type: \"object\"'")
    parts = list(subschemas(schema))
    refuse(sum(len(part.get("enum", ())) for _, part in parts) > 1000, "expected at most 1000 enum values")
    refuse(sum(len(part.get("properties", ())) for _, part in parts) > 5000, "expected at most 5000 properties")
    for path, part in parts:
        refuse(_NOT_STRICT & set(part), f"{sorted(_NOT_STRICT & set(part))} is not permitted", path)
        refuse(not {"type", "anyOf", "$ref", "enum"} & set(part), "schema must have a 'type' key", path)
        refuse("$ref" in part and len(part) > 1, "$ref cannot have keywords", path)
        refuse(part.get("format") not in _FORMATS, f"'{part.get('format')}' is not a valid format", path)
        refuse(re.search(r"\(\?<?[=!]", part.get("pattern", "")), "regex lookaround is not supported", path)
        refuse(has_type(part, "array") and "items" not in part, "array schema missing items", path)
        refuse(path.count("properties") > 10, "more than 10 levels of nesting", path)
        if has_type(part, "object"):
            closed = part.get("additionalProperties") is False
            refuse(not closed, "'additionalProperties' is required to be supplied and to be false", path)
            whole = set(part.get("required", ())) == set(part.get("properties", ()))
            refuse(not whole, "'required' is required to be an array including every key in properties", path)


def _check_schemas(row, tools, form, param):
    for index, tool in enumerate(tools):
        chat.check_name(tool["name"], f"tools[{index}].name")
        if tool.get("strict"):
            check_strict(tool.get("parameters") or {}, f"tools[{index}].parameters")
    if "name" in form:
        message = f"Invalid parameter: '{param}' of type 'json_schema' is not supported with this model."
        refuse_if(not row.get("supports_response_schema"), message, param)
        chat.check_name(form["name"], f"{param}.name")
        if form.get("strict"):
            check_strict(form.get("schema", {}), param)


def _model(service, body):
    name = service.deployments.get(body.get("model"), body.get("model"))
    row = model_row(name, "openai")
    if service.provider is AZURE:
        refuse_if(not row, "The API deployment for this resource does not exist.", None, "DeploymentNotFound", 404)
    message = f"The model `{name}` does not exist or you do not have access to it."
    refuse_if(not row, message, None, "model_not_found", 404)
    return name, row


def _unsupported(broken, name, advice=""):
    message = f"Unsupported parameter: '{name}' is not supported with this model.{advice}"
    refuse_if(broken, message, name, "unsupported_parameter")


def _effort(name, row, asked, param):
    """The effort that the model will use."""
    if not row.get("supports_reasoning"):
        _unsupported(asked, param)
        return "none"
    usual = {"none": False, "minimal": False, "low": True, "medium": True, "high": True, "xhigh": False, "max": False}
    levels = [level for level in usual if row.get(f"supports_{level}_reasoning_effort", usual[level])]
    levels = [level for level in levels if level != "max" or param == "reasoning.effort"]  # only Responses has it
    levels = row.get("reasoning_effort_levels", levels)
    message = f"Unsupported value: '{param}' does not support '{asked}' with {name}. Supported values are: {levels}."
    refuse_if(asked and asked not in levels, message, param, "unsupported_value")
    return asked or row.get("default_reasoning_effort", "medium" if "medium" in levels else levels[0])


def _check_sampling(body, row, effort):
    if effort != "none":
        value = body.get("temperature")
        message = f"Unsupported value: 'temperature' does not support {value} with this model."
        message += " Only the default (1) value is supported."
        refuse_if(value not in (None, 1), message, "temperature", "unsupported_value")
        _unsupported(body.get("top_p") not in (None, 1), "top_p")
        _unsupported(body.get("logprobs") or "message.output_text.logprobs" in (body.get("include") or ()), "logprobs")
        _unsupported(body.get("top_logprobs"), "top_logprobs")
    if row.get("supports_reasoning"):
        for name in ("presence_penalty", "frequency_penalty", "stop", "logit_bias"):
            _unsupported(body.get(name), name)


def _chat(service, body):
    chat.check_type(body, chat.REQUEST)
    name, row = _model(service, body)
    message = "This model is only supported in v1/responses and not in v1/chat/completions."
    refuse_if(row["mode"] != "chat", message, "model", status=404)
    chat.check(body)
    asked = body.get("reasoning_effort")
    effort = _effort(name, row, asked, "reasoning_effort")
    instead = " Use 'max_completion_tokens' instead."
    _unsupported(row.get("supports_reasoning") and "max_tokens" in body, "max_tokens", instead)
    both = body.get("max_tokens") and body.get("max_completion_tokens")
    refuse_if(both, "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported.", "max_tokens")
    _check_sampling(body, row, effort)
    _unsupported(name.startswith("o") and "parallel_tool_calls" in body, "parallel_tool_calls")
    version = float(found[1]) if (found := re.match(r"gpt-(\d+(\.\d+)?)", name)) else 0
    message = f"Function tools with reasoning_effort are not supported for {name} in /v1/chat/completions."
    message += " To use function tools, use /v1/responses or set reasoning_effort to 'none'."
    too_new = version >= (5.4 if asked else 5.6)
    refuse_if(chat.functions(body) and effort != "none" and too_new, message, "reasoning_effort")
    refuse_if(body.get("tools") == [], "Invalid 'tools': empty array.", "tools", "empty_array")
    form = body.get("response_format", {})
    _check_schemas(row, chat.functions(body), form.get("json_schema", {}), "response_format")
    prompt = chat.read(body, THINKING[effort])
    refuse_if(len(prompt.stop) > 4, "Invalid 'stop': array too long.", "stop", "array_above_max_length")
    most = row.get("max_output_tokens") or 128000
    message = f"max_tokens is too large: {prompt.limit}. This model supports at most {most} completion tokens."
    refuse_if((prompt.limit or 0) > most, message, "max_tokens", "invalid_value")
    chat.check_json_is_named(prompt, form.get("type"), "messages")
    _check_context(prompt, row, "messages")
    return prompt, lambda answer: checked(chat.write(body, prompt, answer, name), chat.REPLY)


def _check_context(prompt, row, param):
    most = row.get("max_input_tokens") or 128000
    refuse_if(prompt.tokens > most, f"This model's maximum context length is {most}.", param, "context_length_exceeded")


def _responses(service, body):
    chat.check_type(body, "openai.types.responses.response_create_params.ResponseCreateParamsNonStreaming")
    name, row = _model(service, body)
    refuse_if(not body.get("input"), "Missing required parameter: 'input'.", "input", "missing_required_parameter")
    check_ranges(body, temperature=(0, 2.0), top_p=(0, 1.0), top_logprobs=(0, 20), max_output_tokens=(16, 2**31))
    effort = _effort(name, row, (body.get("reasoning") or {}).get("effort"), "reasoning.effort")
    _check_sampling(body, row, effort)
    tools = [tool for tool in body.get("tools", ()) if tool["type"] == "function"]
    form, choice = body.get("text", {}).get("format", {}), body.get("tool_choice", "auto")
    _check_schemas(row, tools, form, "text.format")
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    _check_calls(items)
    _check_reasoning(service, items, body.get("store") is not False)
    turns = [("system", body["instructions"])] if body.get("instructions") else []
    prompt = Prompt(
        turns=turns + [_turn(item) for item in items if item.get("type") != "reasoning"],
        tools={tool["name"]: tool["parameters"] for tool in tools},
        choice=choice if isinstance(choice, str) else choice.get("name", "auto"),
        schema={"type": "object"} if form.get("type") == "json_object" else form.get("schema"),
        thinking=THINKING[effort],
        limit=body.get("max_output_tokens"),
    )
    chat.check_choice(prompt)
    chat.check_json_is_named(prompt, form.get("type"), "input")
    _check_context(prompt, row, "input")
    return prompt, lambda answer: checked(_response(body, prompt, answer, name), "openai.types.responses.Response")


def _turn(item):
    if item.get("type") == "function_call_output":
        return "tool", text_of(item["output"])
    role, content = item.get("role", "assistant"), item.get("content")
    for part in content if isinstance(content, list) else ():
        message = f"Invalid value: '{part['type']}'. Supported values are: 'output_text' and 'refusal'."
        refuse_if(role == "assistant" and part["type"].startswith("input"), message, "input", "invalid_value")
    return role.replace("developer", "system"), text_of(content)


def _check_calls(items):
    calls = []
    for item in items:
        if item.get("type") == "function_call":
            refuse_if(not item["call_id"], "Invalid 'call_id': empty string.", "input", "empty_string")
            message = f"Invalid 'id': '{item.get('id')}'. Expected an ID that begins with 'fc'."
            refuse_if(not item.get("id", "fc").startswith("fc"), message, "input", "invalid_value")
            calls.append(item["call_id"])
        elif item.get("type") == "function_call_output":
            message = f"No tool call found for function call output with call_id {item.get('call_id')}."
            refuse_if(item.get("call_id") not in calls, message, "input")
            calls.remove(item["call_id"])
    refuse_if(calls, f"No tool output found for function call {', '.join(calls)}.", "input")


def _check_reasoning(service, items, stored):
    """An item that came with reasoning has that reasoning's id within its own."""
    seen = set()
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=True):
        name = item.get("id") or ""
        if item.get("type") == "reasoning":
            content = item.get("encrypted_content")
            message = f"Item with id '{name}' not found. Items are not persisted when `store` is set to false."
            refuse_if(not content and not stored, message, "input", status=404)
            message = f"The encrypted content for item {name} could not be verified."
            refuse_if(content and content != digest(name), message, None, "invalid_encrypted_content")
            message = f"Item '{name}' of type 'reasoning' was provided without its required following item."
            refuse_if(following.get("role", "assistant") != "assistant", message, "input")
            seen.add(name)
        elif found := re.search(r"rs_\w+", name):
            message = f"Item '{name}' was provided without its required 'reasoning' item: '{found[0]}'."
            refuse_if(found[0] not in seen, message, "input")
        elif (found := re.search(r"rs_\w+", item.get("call_id") or "")) and found[0] not in seen:
            service.ignored.append("the reasoning before a tool call, which was not sent back")


def _response(body, prompt, answer, model):
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(answer.finish)
    status, include = "incomplete" if reason else "completed", body.get("include") or ()
    mark, output = ("rs_" if answer.thinking else "") + prompt.call_id(0), []
    if answer.thinking:
        output.append({"type": "reasoning", "id": mark, "summary": [], "encrypted_content": digest(mark)})
    if answer.text:
        chances = chat.logprobs(answer.text, body.get("top_logprobs")) * ("message.output_text.logprobs" in include)
        part = {"type": "output_text", "text": answer.text, "annotations": [], "logprobs": chances}
        part = {"type": "refusal", "refusal": answer.text} if answer.finish == "refusal" else part
        output.append(
            {"type": "message", "id": f"msg_{mark}", "role": "assistant", "status": status, "content": [part]}
        )
    for index, (name, arguments) in enumerate(answer.calls):
        ids = {"id": f"fc_{index}{mark}", "call_id": f"call_{index}{mark}"}
        output.append({"type": "function_call", **ids, "name": name, "arguments": as_text(arguments), "status": status})
    tokens = answer.tokens + answer.thinking
    return {
        "id": f"resp_{digest(body)[:24]}",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": status,
        "error": None,
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "parallel_tool_calls": body.get("parallel_tool_calls") is not False,
        "tool_choice": body.get("tool_choice", "auto"),
        "tools": body.get("tools", []),
        "usage": {
            "input_tokens": prompt.tokens,
            "input_tokens_details": {"cached_tokens": prompt.cached(1024) // 128 * 128, "cache_write_tokens": 0},
            "output_tokens": tokens,
            "output_tokens_details": {"reasoning_tokens": answer.thinking},
            "total_tokens": prompt.tokens + tokens,
        },
    }


def _check_azure_key(service, headers):
    keys = (headers.get("api-key"), headers.get("Authorization", "").removeprefix("Bearer "))
    message = "Access denied due to invalid subscription key or wrong API endpoint."
    refuse_if(service.key not in keys, message, code="401", status=401)


OPENAI = Provider(
    base="/v1",
    variables=("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    error=chat.error,
    check_headers=chat.check_bearer,
    models={"/chat/completions": _chat, "/responses": _responses},
    routes=openai_batches.ROUTES,
)
# Azure's base URL is the resource's, without a path.
AZURE = replace(
    OPENAI,
    base="",
    variables=("AZURE_API_BASE", "AZURE_API_KEY"),
    check_headers=_check_azure_key,
    models={f"/openai/v1{path}": model for path, model in OPENAI.models.items()},
    routes={pattern.replace(" ", " /openai/v1"): route for pattern, route in OPENAI.routes.items()},
    deployments={"prod": "gpt-5.5", "prod-chat": "gpt-4.1-mini"},
)
PROVIDERS = {"openai": OPENAI, "azure": AZURE}
