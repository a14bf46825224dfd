"""A session's journal as text to read: every prompt, reply and step, in order."""

import shlex
from collections.abc import Sequence
from itertools import groupby
from textwrap import indent

from goalgraph._util.values import show
from goalgraph.errors import BadInputError
from goalgraph.runtime.journal import BY_REQUEST, before_damage, common_length, read_lines, split_at_end
from goalgraph.runtime.message_files import FOLDER, data_of, reference_to
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph_analysis.report.wording import counted, printable

ABANDONED, EARLIER = "abandoned: paid for in an earlier attempt, and not used", "in an earlier attempt"
_LONGEST_ADDRESS, _LONGEST_FILE = 500, 4_000
_ENDINGS = (
    ("timeout", "ended at its timeout"),
    ("stop", "ended because the run stopped"),
    ("failure", "ended because the session had failed"),
    ("hang", "ended because it hung"),
    ("output", "ended because it printed too much"),
    ("signal", "killed from outside"),
)


def transcript_of(folder: Folder, session_id: str) -> str:
    if session_id not in (begun := folder.session_ids()):
        example = f" Give one as the export's session_id has it, such as {min(begun)}." if begun else ""
        raise BadInputError(f"No session '{session_id}' has begun.{example}")
    return format_transcript(read_lines(folder.journal(session_id)))


def format_transcript(lines: Sequence[Json | None]) -> str:
    entries, parts = before_damage(list(lines)), []
    last_prompts: dict[str, list[Json]] = {}
    marks = _marks_of_outside_play(split_at_end(entries)[0])
    for index, entry in enumerate(entries):
        if entry["kind"] == "call":
            role = entry["asked"]["role"]
            parts.append(_call(entry, last_prompts.get(role, [])))
            last_prompts[role] = entry["asked"]["messages"]
        else:
            parts.append(marks[index] if index in marks else _event(entry))
    if len(entries) < len(lines):
        parts.append(f"== line {len(entries) + 1} of the journal is damaged, so the rest of the session is not shown")
    return "\n\n".join(filter(None, parts)) + "\n"


def _marks_of_outside_play(entries: list[Json]) -> dict[int, str]:
    """By index: where a session began afresh, and the rows written together at its end, which end no turn there."""
    first = next((index for index, each in enumerate(entries) if each["kind"] == BY_REQUEST), len(entries))
    starts = [index for index, each in enumerate(entries) if each["kind"] == "start"]
    marks = {
        index: f"========== attempt {number}: it starts again, and reuses any reply above that it asks for =========="
        for number, index in enumerate(starts, 1)
        if index > first
    }
    for index in range(first, len(entries) - 1):
        if entries[index]["kind"] == entries[index + 1]["kind"] == "row":
            marks[index] = marks[index + 1] = ""
    return marks


def _event(entry: Json) -> str:
    kind = entry["kind"].removeprefix("earlier_")
    earlier = f" ({EARLIER})" * (kind != entry["kind"])
    match kind:
        case "step":
            return _block(f"== step {entry['asked']['name']}", result_of(entry))
        case "row":
            return f"---------- end of turn {entry['row']['turn']}{earlier} ----------"
        case "command":
            return _command(entry, f"== command{earlier}: {ending_of(entry)}")
        case "limit":
            return f"== the session met limits.{entry['name']}{earlier}"
        case "failure" | "lost":
            return _block(f"== {kind}", entry["reason"])
        case "crash":
            return _block(f"== {_scorer_in(entry) or 'the subject'} failed", entry["error"])
        case "score":
            return _score(entry)
        case "damage":
            return f"== line {entry['line']} was damaged, and the session was played on from here"
    return _block("== outcomes", show(entry["outcomes"])) if kind == "end" else ""


def _scorer_in(entry: Json) -> str:
    return printable(f"the scorer {entry['scorer']}") if "scorer" in entry else ""


def _score(entry: Json) -> str:
    flaws, reasons = entry.get("flaws", {}), entry.get("reasons", {})
    lines = [f"== {_scorer_in(entry)}, edition {entry['edition'][:8]}"]
    for name in entry["values"] | reasons:
        flaw = f" (the {flaws[name][1]}'s reply was {flaws[name][0]})" if name in flaws else ""
        heading = printable(f"{name}: {show(entry['values'].get(name))}{flaw}")
        lines.append(_block(heading, reasons[name]) if name in reasons else heading)
    return "\n".join(lines)


def result_of(step: Json) -> str:
    error = step.get("error")
    return f"raised {error['type']}: {error['message']}" if error else show(step["result"])


def _command(entry: Json, heading: str) -> str:
    lines = [_block(heading, shlex.join(entry["argv"]))]
    lines += [_block(f"{name}:", entry[name].rstrip("\n")) for name in ("stdout", "stderr") if entry[name]]
    for file in entry["files"]:
        text = file.get("content", {}).get("text", "").rstrip("\n")
        if len(text) > _LONGEST_FILE:
            text = f"{text[:_LONGEST_FILE]}\n[the journal has {len(text) - _LONGEST_FILE:,} more characters]"
        lines.append(_block(f"{change_of(file)}:", text) if text else change_of(file))
    return "\n".join(lines + [f"and {entry.get('more_files', 0):,} more files"] * ("more_files" in entry))


def ending_of(command: Json) -> str:
    how = dict(_ENDINGS).get(cause := command.get("ended_by", ""), f"ended by {cause}")
    how = how if cause else f"exit status {command['returncode']}"
    return f"{how}, after {command.get('seconds', 0):g} s"


def change_of(file: Json) -> str:
    """Of a file that a command changed, on one line."""
    if "link" in file:
        about = f" (a link to {file['link']})"
    elif "bytes" in file:
        kept = ", not kept" if "content" not in file else ", binary" * ("base64" in file["content"])
        about = f" ({counted(file['bytes'], 'byte')}{kept})"
    else:
        about = ""
    return printable(f"{file['change']} {file['name']}{about}")


def _call(entry: Json, last_prompt: list[Json]) -> str:
    """Leaves out the opening messages that the role's last prompt had too."""
    messages, reply = entry["asked"]["messages"], entry["reply"]
    repeated = min(len(messages) - 1, common_length(messages, last_prompt))
    lines = [f"== {entry['asked']['role']}: {reply['model']}" + f" ({ABANDONED})" * bool(entry.get("abandoned"))]
    lines[0] += f", for {_scorer_in(entry)}" if "scorer" in entry else ""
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
    name = call.get("name", role := call["asked"]["role"])
    details = {
        "asked for": "" if name == role else name,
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
