"""Does a calculator help a model multiply? We predict more right answers with it, on twelve fixed sums."""

from goalgraph import Fisher, Study, Tripwire

NUMBERS = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}
TOOLS = [{"name": "multiply", "description": "Multiply a by b.", "parameters": NUMBERS}]

def play(session):
    a, b = session.item
    messages = [{"role": "user", "content": f"What is {a} times {b}?"}]
    first = reply = session.ask("actor", messages, tools=TOOLS if session.config.calculator else None)
    for call in first.tool_calls[:1]:
        product = session.step("multiply", lambda given=call.arguments: given["a"] * given["b"])
        messages += [first.message, {"role": "tool", "tool_call_id": call.id, "content": str(product)}]
        reply = session.ask("actor", messages)
    session.record(answer=reply.text, used_tool=bool(first.tool_calls))
    return {"solved": str(a * b) in reply.text.replace(",", "")}

study = Study(
    subject=play, items=[(317 + 41 * n, 853 - 29 * n) for n in range(12)],
    arms={"bare": {"calculator": False}, "tool": {"calculator": True}},
    hypotheses=[Fisher("solved", higher="tool", lower="bare")],
    tripwires=[Tripwire("used_tool", arm="tool", at_least=0.5)],
)
