"""An agent's stop texts, kept to here for a model that takes none.

An agent that relies on them would otherwise read on, into a tool's result that the model has made up.
"""

from collections.abc import Sequence

from goalgraph.session import Json


def cut_at(stops: Sequence[str], answer: Json) -> Json:
    """A chat completion or one of Anthropic's messages, with each text ending before its first stop."""
    if "choices" in answer:
        return answer | {"choices": [_cut_choice(stops, choice) for choice in answer["choices"]]}
    met, blocks = None, []
    for block in answer["content"]:
        if block["type"] == "text" and (stop := _first_in(block["text"], stops)):
            met, block = met or stop, block | {"text": block["text"].partition(stop)[0]}
        blocks.append(block)
    ending = {"stop_reason": "stop_sequence", "stop_sequence": met} if answer["stop_reason"] != "tool_use" else {}
    return answer | {"content": blocks} | ending if met else answer


def _cut_choice(stops: Sequence[str], choice: Json) -> Json:
    message = choice["message"]
    if not (stop := _first_in(message.get("content") or "", stops)):
        return choice
    ending = "tool_calls" if message.get("tool_calls") else "stop"
    return choice | {"message": message | {"content": message["content"].partition(stop)[0]}, "finish_reason": ending}


def _first_in(text: str, stops: Sequence[str]) -> str | None:
    return min((stop for stop in stops if stop and stop in text), key=text.index, default=None)
