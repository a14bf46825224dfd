"""A session's journal as text to read: every prompt, reply and step, in order."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import indent

from goalgraph._util.values import show
from goalgraph.errors import BadInputError
from goalgraph.runtime.journal import common_length, read_lines
from goalgraph.runtime.message_files import FOLDER, data_of, reference_to
from goalgraph.session import Json
from goalgraph.store.folder import Folder

_LONGEST_ADDRESS = 500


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
    lines += [_block(f"{name}:", text) for name, text in details_of(entry).items()]
    if repeated:
        lines.append(f"(the first {repeated} of {len(messages)} messages are as in its last call)")
    lines += [_block(f"{message['role']}:", _as_text(message)) for message in messages[repeated:]]
    if reply["reasoning"]:
        lines.append(_block("reasoning:", reply["reasoning"]))
    lines.append(_block(f"reply ({reply['finish_reason']}):", answer_of(reply)))
    if reply.get("refusal"):
        lines.append(_block("refusal:", reply["refusal"]))
    return "\n".join(lines)


def details_of(call: Json) -> dict[str, str]:
    """Its own parameters, its host, and its tokens where some were cached or spent on reasoning."""
    reply, parameters = call["reply"], call["asked"].get("parameters") or {}

    def among(**words: str) -> str:
        counts = [f"{reply[name]:,} {word}" for name, word in words.items() if reply.get(name)]
        return f" ({', '.join(counts)})" if counts else ""

    cached = among(cached_tokens="cached", cache_write_tokens="written to the cache")
    thought = among(reasoning_tokens="reasoning")
    tokens = f"{reply['input_tokens']:,} in{cached}, {reply['output_tokens']:,} out{thought}"
    details = {
        "parameters": ", ".join(f"{name}={show(value)}" for name, value in parameters.items()),
        "host": reply.get("host", ""),
        "tokens": tokens if cached or thought else "",
    }
    return {name: text for name, text in details.items() if text}


def answer_of(reply: Json) -> str:
    calls = (f"{call['name']}({show(call['arguments'])})" for call in reply["tool_calls"])
    return "\n".join(filter(None, [reply["text"], *calls]))


def pieces_of(message: Json) -> list[str | Json]:
    """In order: its texts, its parts that have data, and its tool calls as texts."""
    content, calls = message.get("content") or "", message.get("tool_calls") or []
    pieces: list[str | Json] = []
    parts = map(_piece, content) if isinstance(content, list) else [str(content)]
    for is_text, run in groupby(parts, lambda each: isinstance(each, str)):
        alike = list(run)
        pieces += ["".join(map(str, alike))] if is_text else alike
    return list(filter(None, [*pieces, *map(_tool_call, calls if isinstance(calls, list) else [calls])]))


def _piece(part: object) -> str | Json:
    if isinstance(part, dict) and data_of(part) is not None:
        return part
    return part["text"] if isinstance(part, dict) and isinstance(part.get("text"), str) else show(part)


def _tool_call(call: object) -> str:
    match call:
        case {"function": {"name": name, "arguments": arguments}}:
            return f"{name}({show(arguments)})"
    return show(call)


def caption_of(part: Json, reference: Json | None) -> str:
    """Its name, type and size, and where it is."""
    data, holder = data_of(part), part[part["type"]]
    if reference is None:
        return f"{part['type']}, not stored: {show(data)[:_LONGEST_ADDRESS]}"
    name = [show(holder["filename"])] if isinstance(holder, dict) and "filename" in holder else []
    place = "in the journal" if isinstance(data, str) else f"{FOLDER}/{reference['stored']}"
    return ", ".join([*name, reference["media_type"], f"{reference['size']:,} bytes", place])


def _as_text(message: Json) -> str:
    pieces = pieces_of(message)
    return "\n".join(each if isinstance(each, str) else f"[{caption_of(each, reference_to(each))}]" for each in pieces)


def _block(heading: str, text: str) -> str:
    """Indented, so that no model's text can pass for a heading."""
    return f"{heading}\n{indent(text, '    ')}"
