"""What a session's earlier replies left with us: what their providers need back, and what to continue from."""

from collections import Counter, defaultdict

from goalgraph.models.calls import text_of
from goalgraph.runtime.endpoint.prompt import AgentError, Recall, without
from goalgraph.runtime.endpoint.responses import items_in
from goalgraph.session import Json, Reply

_Key = tuple[str, ...]


class History:
    """A resumed session fills it again, from the replies that it reuses."""

    def __init__(self) -> None:
        self._carried: defaultdict[_Key, list[Json]] = defaultdict(list)
        self._conversations: dict[str, list[Json]] = {}
        self._items: dict[str, Json] = {}
        self._threads: dict[str, Json] = {}

    def add_reply(self, role: str, reply: Reply) -> None:
        if reply.carried:
            self._carried[role, reply.text, *(call.id for call in reply.tool_calls)].append(reply.carried)

    def recall_for(self, role: str) -> Recall:
        """For one prompt. Where a model said the same twice, each message gets what came with its own."""
        seen: Counter[_Key] = Counter()

        def recall(message: Json) -> Json:
            if not self._carried:
                return {}
            key = (role, text_of(message).strip(), *(call["id"] for call in message.get("tool_calls") or ()))
            seen[key] += 1
            known = self._carried.get(key, [])
            return known[seen[key] - 1] if len(known) >= seen[key] else {}

        return recall

    def add_response(self, body: Json, response: Json) -> None:
        output = [{name: value for name, value in item.items() if value is not None} for item in response["output"]]
        self._conversations[response["id"]] = [*items_in(body), *output]
        self._items |= {item["id"]: item for item in output if "id" in item}

    def spelt_out(self, body: Json) -> Json:
        """A Responses request with all that it refers to, so that the journal has it and any model can answer."""
        previous = body.get("previous_response_id")
        if previous is None and not isinstance(body.get("input"), list):
            return body
        try:
            earlier = self._conversations[previous] if previous else []
            own = [self._items[each["id"]] if each.get("type") == "item_reference" else each for each in items_in(body)]
        except KeyError as error:
            raise AgentError(f"This session was given no {error}.", code="previous_response_not_found") from None
        return without(body, ["previous_response_id"]) | {"input": [*earlier, *own]}

    def add_to_thread(self, body: Json, message: Json) -> None:
        """`body` is unthreaded. A thread keeps the system prompt and the tools that it began with."""
        said = [{name: value for name, value in block.items() if value is not None} for block in message["content"]]
        turns = [*body["messages"], *[{"role": "assistant", "content": said}] * bool(said)]
        self._threads[message["id"]] = {name: body[name] for name in ("system", "tools") if name in body}
        self._threads[message["id"]]["messages"] = turns

    def unthreaded(self, body: Json) -> Json:
        """Likewise for Messages, where a thread's later requests hold only their new turns."""
        thread, own = body.get("thread"), without(body, ["thread"])
        if not thread or thread["type"] != "continue":
            return own
        if (earlier := self._threads.get(previous := thread["previous_message_id"])) is None:
            raise AgentError(f"This session has no thread that ends in {previous!r}.", 404, "thread_not_found")
        return earlier | own | {"messages": [*earlier["messages"], *own["messages"]]}
