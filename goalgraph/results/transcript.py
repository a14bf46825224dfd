"""A session's journal as text to read: every prompt, reply and step, in order."""

from collections.abc import Sequence
from textwrap import indent

from goalgraph._util.values import show
from goalgraph.errors import BadInputError
from goalgraph.models.calls import text_of
from goalgraph.runtime.journal import common_length, read_lines
from goalgraph.session import Json
from goalgraph.store.folder import Folder


def transcript_of(folder: Folder, session_id: str) -> str:
    if session_id not in (begun := folder.session_ids()):
        example = f" Give one as the export's session_id has it, such as {min(begun)}." if begun else ""
        raise BadInputError(f"No session '{session_id}' has begun.{example}")
    return format_transcript(read_lines(folder.journal(session_id)))


def format_transcript(lines: Sequence[Json | None]) -> str:
    parts = []
    last_prompts: dict[str, list[Json]] = {}
    for number, entry in enumerate(lines, 1):
        if entry is None:
            parts.append(f"== line {number} of the journal is damaged, so the rest of the session is not shown")
            break
        match entry["kind"]:
            case "call":
                role = entry["asked"]["role"]
                parts.append(_call(entry, last_prompts.get(role, [])))
                last_prompts[role] = entry["asked"]["messages"]
            case "step":
                result = (
                    show(entry["result"])
                    if "result" in entry
                    else f"raised {entry['error']['type']}: {entry['error']['message']}"
                )
                parts.append(_block(f"== step {entry['asked']['name']}", result))
            case "row":
                parts.append(f"---------- end of turn {entry['row']['turn']} ----------")
            case "failure" | "lost":
                parts.append(_block(f"== {entry['kind']}", entry["reason"]))
            case "crash":
                parts.append(_block("== the subject failed", entry["error"]))
            case "damage":
                parts.append(f"== line {entry['line']} was damaged, and the session was played on from here")
            case "end":
                parts.append(_block("== outcomes", show(entry["outcomes"])))
    return "\n\n".join(parts) + "\n"


def _call(entry: Json, last_prompt: list[Json]) -> str:
    """Leaves out the opening messages that the role's last prompt had too."""
    messages, reply = entry["asked"]["messages"], entry["reply"]
    repeated = min(len(messages) - 1, common_length(messages, last_prompt))
    lines = [f"== {entry['asked']['role']}: {reply['model']}"]
    if repeated:
        lines.append(f"(the first {repeated} of {len(messages)} messages are as in its last call)")
    lines += [_block(f"{message['role']}:", text_of(message)) for message in messages[repeated:]]
    if reply["reasoning"]:
        lines.append(_block("reasoning:", reply["reasoning"]))
    answer = [reply["text"], *(f"{call['name']}({show(call['arguments'])})" for call in reply["tool_calls"])]
    lines.append(_block(f"reply ({reply['finish_reason']}):", "\n".join(filter(None, answer))))
    return "\n".join(lines)


def _block(heading: str, text: str) -> str:
    """Indented, so that no model's text can pass for a heading."""
    return f"{heading}\n{indent(text, '    ')}"
