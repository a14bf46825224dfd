"""The subject of a question-and-answer study. It sees only what a user's own does."""

from typing import Any

from pydantic import BaseModel

from goalgraph._util.templates import Field, fill, is_chat, joined, parts_of
from goalgraph.session import ArmContext, Json, Session, declare


class PromptSettings(BaseModel):
    """Both are templates, in which `{field}` stands for that field of the item."""

    prompt: str
    system: str | None = None


def _fitting_every_item(settings: PromptSettings, planning: ArmContext) -> PromptSettings:
    if not settings.prompt.strip():
        raise ValueError("The prompt is empty. Give a template, such as {question}.")
    items = planning.items or [None]
    named = [_fields_named(settings, item, index) for index, item in enumerate(items)]
    if len(items) > 1 and not any(named):
        raise ValueError(
            "The prompt names no field, so every item would be asked the same. Name one in single braces: {question}."
        )
    every = set().union(*named)
    for index, own in enumerate(named):
        if lacking := every - own:
            raise ValueError(f"The prompt does not fit the item at index {index}: there is no field '{min(lacking)}'.")
    return settings


def _fields_named(settings: PromptSettings, item: Any, index: int) -> set[str]:
    fields: list[Field] = []
    for setting, template in (("prompt", settings.prompt), ("system", settings.system or "")):
        try:
            fields += [part for part in parts_of(template, item) if isinstance(part, Field)]
        except ValueError as error:
            what = "a study or stage without items" if item is None else f"the item at index {index}"
            raise ValueError(f"The setting '{setting}' does not fit {what}: {error}") from None
    if fields and not joined([*fields]).strip():
        raise ValueError(f"The item at index {index} has nothing to ask: its '{fields[0].name}' is empty.")
    return {each.name for each in fields}


@declare(
    outcomes={"answer": str}, settings=PromptSettings, complete=_fitting_every_item, most_calls=lambda _: {"actor": 1}
)
def answer_prompt(session: Session) -> Json:
    """Ask the actor once, with the settings `prompt` and `system` filled from the item. Pass it as `Study(subject=)`.

    Args:
        session: The session to play.

    Returns:
        The outcome `answer`, which is the reply's text.
    """
    messages = _conversation(parts_of(session.config.prompt, session.item))
    if system := fill(session.config.system or "", session.item):
        # Many chat templates take only one system message.
        has_own = messages[0]["role"] == "system" and isinstance(messages[0]["content"], str)
        own = [messages.pop(0)["content"]] if has_own else []
        messages.insert(0, {"role": "system", "content": "\n\n".join([system, *own])})
    answer = session.ask("actor", messages).text
    session.record(answer=answer)
    return {"answer": answer}


def _conversation(parts: list[str | Field]) -> list[Json]:
    """A field of chat messages is sent as those messages, with the rest of the prompt around the user's last."""
    for place, part in enumerate(parts):
        if isinstance(part, Field) and is_chat(part.value) and any(each["role"] == "user" for each in part.value):
            messages = [dict(each) for each in part.value]
            last = next(each for each in reversed(messages) if each["role"] == "user")
            last["content"] = _between(joined(parts[:place]), last["content"], joined(parts[place + 1 :]))
            return messages
    return [{"role": "user", "content": joined(parts)}]


def _between(before: str, content: Any, after: str) -> Any:
    if not isinstance(content, list):
        return f"{before}{content or ''}{after}"
    first, last = ([{"type": "text", "text": text}] if text.strip() else [] for text in (before, after))
    return [*first, *content, *last]
