"""Anthropic: messages, what each model refuses, and batches."""

import json
import re
from collections import Counter
from datetime import UTC, datetime, timedelta

from support.providers.answers import THINKING, Prompt, digest, text_of
from support.providers.chat import check_choice
from support.providers.rules import (
    RefusedError,
    check_ranges,
    checked,
    has_type,
    misfit,
    model_row,
    refuse_if,
    subschemas,
)
from support.providers.service import Provider
from support.server import Raw

_VERSIONS = ("2023-06-01", "2026-10-21")  # litellm's and the SDK's
_SAMPLING = ("temperature", "top_p", "top_k")  # not in the SDK's types, though older models take them
_KINDS = {401: "authentication_error", 404: "not_found_error", 500: "api_error"}
_LIKE = {"claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5"}  # in the SDK, not in litellm
_NOT_IN_SCHEMAS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"}
_NOT_IN_SCHEMAS |= {"maxItems", "uniqueItems", "contains", "minContains", "maxContains", "prefixItems", "oneOf", "not"}
_NOT_IN_SCHEMAS |= {"minProperties", "maxProperties", "patternProperties", "propertyNames", "if", "then", "else"}
_NOT_IN_SCHEMAS |= {"dependentRequired", "dependentSchemas", "unevaluatedProperties"}
_FORMATS = (None, "date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")
_LONGEST_RANGE = 100  # in a pattern's {n,m}; the docs say only that large ones are refused
_STOPS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use", "content_filter": "refusal"}
_THOUGHT = "toolu_t"  # starts the id of a call that came with thinking


def _error(refusal):
    error = {"type": _KINDS.get(refusal.status, "invalid_request_error"), "message": refusal.message}
    return checked({"type": "error", "error": error, "request_id": "req_1"}, "anthropic.types.ErrorResponse")


def _check_headers(service, headers):
    key = headers.get("x-api-key") or headers.get("Authorization", "").removeprefix("Bearer ")
    refuse_if(key != service.key, "invalid x-api-key" if key else "x-api-key header is required", status=401)
    version = headers.get("anthropic-version")
    refuse_if(not version, "anthropic-version: header is required")
    refuse_if(version not in _VERSIONS, f'anthropic-version: "{version}" is not a valid version')


def _check_type(body):
    typed = {key: value for key, value in body.items() if key not in _SAMPLING}
    if found := misfit(typed, "anthropic.types.message_create_params.MessageCreateParamsNonStreaming"):
        raise RefusedError(f"{found[1]}: {found[2]}")
    for name in body.keys() & _SAMPLING:
        kinds = (int,) if name == "top_k" else (int, float)
        refuse_if(type(body[name]) not in kinds, f"{name}: Input should be a valid number")


def _thinking(body, row):
    """The type of thinking in force."""
    adaptive, always = row.get("supports_adaptive_thinking"), row.get("thinking_always_on")
    allowed = {
        "enabled": not adaptive or row.get("supports_legacy_thinking"),
        "adaptive": adaptive,
        "disabled": not always,
        "between_tools": row.get("supports_between_tools_thinking"),
    }
    thinking = body.get("thinking", {"type": "adaptive" if always or row.get("thinking_on_by_default") else "disabled"})
    kind = thinking["type"]
    refuse_if(not allowed[kind], f'"thinking.type.{kind}" is not supported for this model.')
    if kind == "enabled":
        budget = thinking["budget_tokens"]
        refuse_if(budget < 1024, "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024")
        refuse_if(budget >= body["max_tokens"], "`max_tokens` must be greater than `thinking.budget_tokens`.")
    return kind


def _effort(body, row):
    effort = body.get("output_config", {}).get("effort")
    refuse_if(effort and not row.get("supports_output_config"), "This model does not support the effort parameter.")
    lacking = effort in ("xhigh", "max") and not row.get(f"supports_{effort}_reasoning_effort")
    refuse_if(lacking, f"This model does not support effort level '{effort}'.")
    return effort or row.get("default_reasoning_effort", "high")


def _check_sampling(body, row, thinking):
    check_ranges(body, temperature=(0, 1.0), top_p=(0, 1.0), top_k=(0, 2**31), max_tokens=(0, row["max_output_tokens"]))
    changed = [name for name in _SAMPLING if name in body and (name, body[name]) != ("temperature", 1)]
    for name in changed:
        refuse_if(row.get("supports_sampling_params") is False, f"`{name}` is deprecated for this model.")
        clash = thinking != "disabled" and not (name == "top_p" and body[name] >= 0.95)
        refuse_if(clash, f"`{name}` may not be set to {body[name]} when thinking is enabled.")
    message = "`temperature` and `top_p` cannot both be specified for this model. Please use only one."
    refuse_if("temperature" in body and "top_p" in body, message)
    blank = any(not stop.strip() for stop in body.get("stop_sequences", ()))
    refuse_if(blank, "stop_sequences: each stop sequence must contain non-whitespace")


def _check_schema(schema, where):
    for _, part in subschemas(schema):
        for key in part.keys() & _NOT_IN_SCHEMAS:
            raise RefusedError(f"{where}: For '{part.get('type')}' type, property '{key}' is not supported")
        pattern, is_open = part.get("pattern", ""), part.get("additionalProperties") is not False
        large = any(int(bound) > _LONGEST_RANGE for bound in re.findall(r"[{,](\d+)(?=,?})", pattern))
        problems = {
            "'additionalProperties' must be explicitly set to false": has_type(part, "object") and is_open,
            "'minItems' values other than 0 or 1 are not supported": part.get("minItems", 0) > 1,
            f"format '{part.get('format')}' is not supported": part.get("format") not in _FORMATS,
            "Schema type is missing": not {"type", "anyOf", "allOf", "$ref", "enum", "const"} & set(part),
            f"Unsupported regex feature in '{pattern}'": large or re.search(r"\(\?<?[=!]|\\[bB1-9]", pattern),
            "Recursive schemas are not supported": "$ref" in part and _recurs(schema, part["$ref"], ()),
        }
        for problem, found in problems.items():
            refuse_if(found, f"{where}: {problem}")


def _recurs(root, reference, seen):
    parts = [(("#", *path), part) for path, part in subschemas(root) if "$ref" in part]
    within = [part["$ref"] for path, part in parts if f"{'/'.join(path)}/".startswith(f"{reference}/")]
    return reference in seen or any(_recurs(root, each, (*seen, reference)) for each in within)


def _check_schemas(tools, schema):
    strict = {f"tools.{n}.custom": tool["input_schema"] for n, tool in enumerate(tools) if tool.get("strict")}
    refuse_if(len(strict) > 20, f"Too many strict tools ({len(strict)}). The maximum is 20.")
    refuse_if(len({tool["name"] for tool in tools}) < len(tools), "tools: Tool names must be unique.")
    for index, tool in enumerate(tools):
        where, name = f"tools.{index}.custom", "[a-zA-Z0-9_-]{1,128}"
        refuse_if(not re.fullmatch(name, tool["name"]), f"{where}.name: String should match pattern '^{name}$'")
        refuse_if(tool["input_schema"].get("type") != "object", f"{where}.input_schema.type: Input should be 'object'")
    strict |= {} if schema is None else {"output_config.format.schema": schema}
    for where, each in strict.items():
        _check_schema(each, where)
    parts = [part for each in strict.values() for _, part in subschemas(each)]
    optional = sum(len(set(part.get("properties", ())) - set(part.get("required", ()))) for part in parts)
    refuse_if(optional > 24, f"Schemas contains too many optional parameters ({optional}). The limit is 24.")
    unions = sum("anyOf" in part or isinstance(part.get("type"), list) for part in parts)
    refuse_if(unions > 16, f"Schemas contains too many parameters with union types ({unions}). The limit is 16.")


def _blocks(content):
    return content if isinstance(content, list) else [{"type": "text", "text": content}] if content else []


def _turns(messages):
    """Roles and blocks, with neighbours of one role joined, as the service joins them."""
    turns = []
    for index, message in enumerate(messages):
        blocks, last = _blocks(message["content"]), index == len(messages) - 1 and message["role"] == "assistant"
        problem = "all messages must have non-empty content except for the optional final assistant message"
        refuse_if(not blocks and not last, f"messages.{index}: {problem}")
        if turns and turns[-1][0] == message["role"]:
            turns[-1][1].extend(blocks)
        else:
            turns.append((message["role"], list(blocks)))
    return turns


def _check_blocks(blocks):
    for block in blocks:
        if block["type"] == "text":
            refuse_if(not block["text"], "messages: text content blocks must be non-empty")
            refuse_if(not block["text"].strip(), "messages: text content blocks must contain non-whitespace text")
        elif block["type"] == "thinking":
            refuse_if(block["signature"] != digest(block["thinking"]), "Invalid `signature` in `thinking` block")
        elif block["type"] == "tool_use":
            fits = re.fullmatch("[a-zA-Z0-9_-]+", block["id"])
            refuse_if(not fits, "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")
    ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
    refuse_if(len(set(ids)) < len(ids), "messages: `tool_use` ids must be unique")
    marks = sum(bool(block.get("cache_control")) for block in blocks)
    refuse_if(marks > 4, f"A maximum of 4 blocks with cache_control may be provided. Found {marks}.")


def _check_turns(turns, row, thinking):
    refuse_if(not turns, "messages: at least one message is required")
    calls = []
    for index, (role, blocks) in enumerate([*turns, ("user", [])]):
        misplaced = role == "system" and (index == 0 or not row.get("supports_mid_conversation_system"))
        refuse_if(misplaced, 'messages: Unexpected role "system". Use the top-level `system` parameter.')
        results = [block.get("tool_use_id") for block in blocks]
        for unexpected in set(results) - {None, *calls}:
            raise RefusedError(f"messages.{index}: unexpected `tool_use_id` in `tool_result` blocks: {unexpected}.")
        problem = f"`tool_use` ids were found without `tool_result` blocks immediately after: {', '.join(calls)}."
        refuse_if(set(results[: len(calls)]) != set(calls), f"messages.{index - 1}: {problem}")
        calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        # Adaptive thinking may let this pass, but the thinking is then lost.
        needed = index == len(turns) - 2 and thinking != "disabled" and any(c.startswith(_THOUGHT) for c in calls)
        problem = "Expected `thinking` or `redacted_thinking`. A final `assistant` message must start with thinking."
        refuse_if(needed and "thinking" not in blocks[0]["type"], f"messages.{index}.content.0.type: {problem}")
    if turns[-1][0] == "assistant":
        message = (
            "This model does not support assistant message prefill. The conversation must end with a user message."
        )
        refuse_if(not row.get("supports_assistant_prefill") or thinking != "disabled", message)
        text = text_of(turns[-1][1])
        refuse_if(text != text.rstrip(), "messages: final assistant content cannot end with trailing whitespace")


def _messages(service, body):
    if "output_format" in body and "structured-outputs" in service.headers[-1].get("anthropic-beta", ""):
        body = {**body, "output_config": {**body.get("output_config", {}), "format": body["output_format"]}}
        del body["output_format"]  # its name in that beta, which litellm uses
    _check_type(body)
    name = service.deployments.get(body["model"], body["model"])
    row = model_row(name, "anthropic") or model_row(_LIKE.get(name), "anthropic")
    refuse_if(not row, f"model: {name}", status=404)
    thinking, effort = _thinking(body, row), _effort(body, row)
    _check_sampling(body, row, thinking)
    tools = [tool for tool in body.get("tools", ()) if "input_schema" in tool]
    schema = (body.get("output_config", {}).get("format") or {}).get("schema")
    _check_schemas(tools, schema)
    choice = body.get("tool_choice", {"type": "auto"})
    if forced := choice["type"] in ("any", "tool"):
        refuse_if(not tools, "tool_choice may only be specified while providing tools")
        refuse_if(thinking == "enabled", "Thinking may not be enabled when tool_choice forces tool use.")
        message = 'tool_choice: type "tool" and "any" are not supported for this model.'
        refuse_if(row.get("supports_forced_tool_use") is False, message)
    turns, system = _turns(body["messages"]), _blocks(body.get("system"))
    _check_blocks(system + [block for _, blocks in turns for block in blocks])
    _check_turns(turns, row, thinking)
    said = [("system", text_of(system))] if system else []
    said += [("tool" if blocks and "tool_use_id" in blocks[-1] else role, text_of(blocks)) for role, blocks in turns]
    thinks = not forced and (thinking == "adaptive" or (thinking == "between_tools" and said[-1][0] == "tool"))
    prompt = Prompt(
        turns=said,
        tools={tool["name"]: tool["input_schema"] for tool in tools},
        choice=choice.get("name") or choice["type"].replace("any", "required"),
        schema=schema,
        thinking=body["thinking"]["budget_tokens"] * 3 // 4 if thinking == "enabled" else THINKING[effort] * thinks,
        limit=body["max_tokens"],
        stop=body.get("stop_sequences", []),
    )
    check_choice(prompt)
    most = row["max_input_tokens"]
    refuse_if(prompt.tokens > most, f"prompt is too long: {prompt.tokens} tokens > {most} maximum")
    return prompt, lambda answer: checked(_message(body, row, prompt, answer, name), "anthropic.types.Message")


def _message(body, row, prompt, answer, model):
    content = []
    if answer.thinking:
        display = body.get("thinking", {}).get("display")
        shown = display == "summarized" if display else row.get("supports_sampling_params", True)  # the older models
        thought = f"Let me think about {prompt.call_id(0)}." if shown else ""
        content.append({"type": "thinking", "thinking": thought, "signature": digest(thought)})
    if answer.text:
        content.append({"type": "text", "text": answer.text})
    for index, (name, arguments) in enumerate(answer.calls):
        call_id = (_THOUGHT if answer.thinking else "toolu_0") + prompt.call_id(index)
        content.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
    # Nothing is cached unless the request asks, and input_tokens leaves out what is.
    least = row.get("prompt_cache_min_tokens", 1024)
    read = prompt.cached(least) if '"cache_control": {' in json.dumps(body) else 0
    to_the_end = body.get("cache_control") or '"cache_control": {' in json.dumps(body["messages"][-1])
    written = prompt.tokens - read if to_the_end and prompt.tokens >= least else 0
    return {
        "id": f"msg_{digest(body)[:24]}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": _STOPS.get(answer.finish, answer.finish),
        "stop_sequence": prompt.stop[0] if answer.finish == "stop_sequence" else None,
        "usage": {
            "input_tokens": prompt.tokens - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": answer.tokens + answer.thinking,
            "output_tokens_details": {"thinking_tokens": answer.thinking},
        },
    }


def _create(service, call):
    """Only the envelope is checked here. A request that is refused shows in the results."""
    body, requests = call.body, {}
    refuse_if(not body.get("requests"), "requests: List should have at least 1 item")
    refuse_if(len(body) > 1, f"{min(body.keys() - {'requests'}, default='')}: Extra inputs are not permitted")
    refuse_if(len(body["requests"]) > 100_000, "requests: List should have at most 100000 items")
    for index, request in enumerate(body["requests"]):
        refuse_if(set(request) != {"custom_id", "params"}, f"requests.{index}: takes custom_id and params")
        name, pattern = request["custom_id"], "[a-zA-Z0-9_-]{1,64}"
        refuse_if(not re.fullmatch(pattern, name), f"requests.{index}.custom_id: String should match '^{pattern}$'")
        refuse_if(name in requests, f"requests: `custom_id`s must be unique within a batch. Duplicate: {name}")
        requests[name] = request["params"]
    return service.create_batch("msgbatch", "/v1/messages", requests, {"created": datetime.now(UTC)}, _describe)


def _result(result):
    if not isinstance(result, Raw):
        return {"type": result.replace("cancelled", "canceled")}
    good = result.status == 200
    return {"type": "succeeded", "message": result.body} if good else {"type": "errored", "error": result.body}


def _describe(service, batch):
    ended, created = batch.results is not None, batch.details["created"]
    counts = Counter(_result(result)["type"] for result in (batch.results or {}).values())
    counts["processing"] = 0 if ended else len(batch.requests)
    about = {
        "id": batch.id,
        "type": "message_batch",
        "processing_status": "ended" if ended else "in_progress",
        "request_counts": {key: counts[key] for key in ("processing", "succeeded", "errored", "canceled", "expired")},
        "created_at": f"{created:%Y-%m-%dT%H:%M:%S.%fZ}",
        "expires_at": f"{created + timedelta(days=1):%Y-%m-%dT%H:%M:%S.%fZ}",
        "ended_at": f"{created:%Y-%m-%dT%H:%M:%S.%fZ}" if ended else None,
        "results_url": f"{service.url}/v1/messages/batches/{batch.id}/results" if ended else None,
    }
    return checked(about, "anthropic.types.messages.MessageBatch")


def _list(service, call):
    query = call.query
    batches, more = service.page(query.get("limit", 20), 1000, query.get("after_id"), query.get("before_id"))
    first, last = (batches[0].id, batches[-1].id) if batches else (None, None)
    return {
        "data": [_describe(service, each) for each in batches],
        "first_id": first,
        "last_id": last,
        "has_more": more,
    }


def _results(service, call, batch_id):
    results = service.batch(batch_id).results
    refuse_if(results is None, f"Message Batch {batch_id} has no available results.", status=404)
    lines = [{"custom_id": key, "result": _result(result)} for key, result in results.items()]
    lines = [checked(line, "anthropic.types.messages.MessageBatchIndividualResponse") for line in lines]
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    return Raw(200, text, {"Content-Type": "application/x-jsonl"})


def _cancel(service, call, batch_id):
    with service.lock:
        batch = service.batch(batch_id)
        refuse_if(batch.results is not None, f"Batch {batch_id} has already ended.")
        about = _describe(service, batch) | {"processing_status": "canceling"}
        batch.results = dict.fromkeys(batch.requests, "cancelled")
    return about


PROVIDERS = {
    "anthropic": Provider(
        base="",
        variables=("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        error=_error,
        check_headers=_check_headers,
        models={"/v1/messages": _messages},
        routes={
            "POST /v1/messages/batches": _create,
            "GET /v1/messages/batches": _list,
            "GET /v1/messages/batches/([^/]+)": lambda service, call, name: _describe(service, service.batch(name)),
            "GET /v1/messages/batches/([^/]+)/results": _results,
            "POST /v1/messages/batches/([^/]+)/cancel": _cancel,
        },
    )
}
