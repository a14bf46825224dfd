"""OpenAI's chat format, as far as the providers that speak it agree."""

import re

from support.providers.answers import Prompt, as_text, digest, text_of
from support.providers.rules import RefusedError, check_ranges, misfit, refuse_if

REQUEST = "openai.types.chat.completion_create_params.CompletionCreateParamsNonStreaming"
REPLY = "openai.types.chat.ChatCompletion"


def error(refusal):
    kind = "server_error" if refusal.status == 500 else "invalid_request_error"
    return {"error": {"message": refusal.message, "type": kind, "param": refusal.param, "code": refusal.code}}


def check_bearer(service, headers):
    given = headers.get("Authorization")
    refuse_if(not given, "You didn't provide an API key.", status=401)
    refuse_if(given != f"Bearer {service.key}", "Incorrect API key provided.", code="invalid_api_key", status=401)


def check_type(body, type_path):
    if found := misfit(body, type_path):
        kind, path, message = found
        path = re.sub(r"\.(\d+)", r"[\1]", path)
        refuse_if(kind == "extra_forbidden", f"Unknown parameter: '{path}'.", path, "unknown_parameter")
        refuse_if(kind == "missing", f"Missing required parameter: '{path}'.", path, "missing_required_parameter")
        code = "invalid_value" if kind == "literal_error" else "invalid_type"
        raise RefusedError(f"Invalid value for '{path}': {message}.", path, code)


def check_name(name, param):
    message = f"Invalid '{param}': string does not match pattern '^[a-zA-Z0-9_-]+$', or is over 64 characters."
    refuse_if(not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), message, param, "invalid_value")


def check(body):
    """The rules of the format itself, for a body of the right type."""
    refuse_if(not body["messages"], "Invalid 'messages': empty array.", "messages", "empty_array")
    check_ranges(body, temperature=(0, 2.0), top_p=(0, 1.0), top_logprobs=(0, 20), seed=(-(2**63), 2**63 - 1))
    check_ranges(body, presence_penalty=(-2, 2.0), frequency_penalty=(-2, 2.0))
    check_ranges(body, max_tokens=(1, 2**31), max_completion_tokens=(1, 2**31))
    for name, needed in (("tool_choice", "tools"), ("parallel_tool_calls", "tools"), ("top_logprobs", "logprobs")):
        message = f"Invalid value for '{name}': '{name}' is only allowed when '{needed}' are specified."
        refuse_if(body.get(name) is not None and not body.get(needed), message, name)
    for index, tool in enumerate(functions(body)):
        check_name(tool["name"], f"tools[{index}].function.name")
    _check_turns(body["messages"])


def check_json_is_named(prompt, kind, param):
    message = f"'{param}' must contain the word 'json' in some form, to use a format of type 'json_object'."
    refuse_if(kind == "json_object" and not any("json" in text.lower() for _, text in prompt.turns), message, param)


def _check_turns(messages):
    waiting = []
    for index, message in enumerate([*messages, {"role": "user", "content": ""}]):
        where, calls = f"messages[{index}]", message.get("tool_calls")
        if message["role"] == "tool":
            problem = "messages with role 'tool' must be a response to a preceeding message with 'tool_calls'."
            refuse_if(message["tool_call_id"] not in waiting, f"Invalid parameter: {problem}", f"{where}.role")
            waiting.remove(message["tool_call_id"])
            continue
        problem = "An assistant message with 'tool_calls' must be followed by tool messages responding to each"
        refuse_if(waiting, f"{problem} 'tool_call_id'. These did not have response messages: {waiting}", "messages")
        refuse_if(calls == [], f"Invalid '{where}.tool_calls': empty array.", f"{where}.tool_calls", "empty_array")
        empty = message.get("content") is None and not calls and not message.get("refusal")
        refuse_if(empty, "Invalid value for 'content': expected a string, got null.", f"{where}.content")
        waiting = [call["id"] for call in calls or ()]
        refuse_if("" in waiting, f"Invalid '{where}.tool_calls.id': empty string.", where, "empty_string")
        refuse_if(len(set(waiting)) < len(waiting), f"Duplicate value for 'tool_call_id' in {where}.", where)


def functions(body):
    return [tool["function"] for tool in body.get("tools") or () if "function" in tool]


def read(body, thinking=0):
    form, stop = body.get("response_format") or {}, body.get("stop") or []
    choice = body.get("tool_choice") or "auto"
    prompt = Prompt(
        turns=[
            (each["role"].replace("developer", "system"), text_of(each.get("content"))) for each in body["messages"]
        ],
        tools={tool["name"]: tool.get("parameters") for tool in functions(body)},
        choice=choice if isinstance(choice, str) else choice.get("function", {}).get("name", "auto"),
        schema={"type": "object"} if form.get("type") == "json_object" else form.get("json_schema", {}).get("schema"),
        thinking=thinking,
        limit=body.get("max_completion_tokens") or body.get("max_tokens"),
        stop=[stop] if isinstance(stop, str) else stop,
    )
    check_choice(prompt)
    return prompt


def check_choice(prompt):
    known = prompt.choice in ("auto", "none", "required", *prompt.tools)
    refuse_if(not known, f"Tool '{prompt.choice}' not found in provided tools.", "tool_choice")


def logprobs(text, alternatives):
    def token(word, logprob):
        return {"token": word, "logprob": logprob, "bytes": list(word.encode())}

    def top(word):
        return [token(word + "s" * rank, -0.25 - 2 * rank) for rank in range(alternatives or 0)]

    return [{**token(word, -0.25), "top_logprobs": top(word)} for word in re.findall(r"\s*\S+", text)]


def write(body, prompt, answer, model):
    refused = answer.finish == "refusal"
    message = {"role": "assistant", "content": answer.text, "refusal": None}
    if refused:
        message |= {"content": None, "refusal": answer.text}
    if answer.calls:
        message["content"] = answer.text or None
        message["tool_calls"] = [
            {"id": f"call_{prompt.call_id(n)}", "type": "function", "function": {"name": name, "arguments": as_text(a)}}
            for n, (name, a) in enumerate(answer.calls)
        ]
    for call in message.get("tool_calls", ()) if answer.empty_ids else ():
        call["id"] = ""
    # A call to a tool that the request named ends with "stop".
    stopped = answer.finish in ("refusal", "stop_sequence") or (answer.calls and prompt.choice in prompt.tools)
    choice = {"index": 0, "message": message, "finish_reason": "stop" if stopped else answer.finish, "logprobs": None}
    if body.get("logprobs"):
        choice["logprobs"] = {"content": logprobs(answer.text, body.get("top_logprobs")), "refusal": None}
    output = answer.tokens + answer.thinking
    return {
        "id": f"chatcmpl-{digest(body)[:24]}",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "system_fingerprint": "fp_stand_in",
        "choices": [choice],
        "usage": {
            "prompt_tokens": prompt.tokens,
            "completion_tokens": output,
            "total_tokens": prompt.tokens + output,
            "prompt_tokens_details": {"cached_tokens": prompt.cached(1024) // 128 * 128},
            "completion_tokens_details": {"reasoning_tokens": answer.thinking},
        },
    }
