"""What a stand-in's model says, whatever the wire format: a function of the prompt's content alone."""

import json
import math
import re
from dataclasses import dataclass, field, replace
from hashlib import sha256
from random import Random

THINKING = {"none": 0, "minimal": 64, "low": 400, "medium": 1500, "high": 4000, "xhigh": 9000, "max": 20000}
_WORDS = (("The", "That", "One", "Our"), ("red", "old", "small", "heavy"), ("kettle", "boat", "fence", "lamp"))
_FORMATS = {"date": "2020-01-02", "date-time": "2020-01-02T03:04:05Z", "email": "a@example.com"}


@dataclass
class Prompt:
    """A request, out of its wire format."""

    turns: list  # (role, text); a tool's result has the role "tool"
    tools: dict = field(default_factory=dict)  # name: schema
    choice: str = "auto"  # or "none", "required", a tool's name
    schema: dict | None = None
    thinking: int = 0  # tokens
    limit: int | None = None  # on thinking and answer together
    stop: list = field(default_factory=list)

    @property
    def tokens(self):
        return sum(4 + count_tokens(text) for _, text in self.turns)

    def cached(self, least):
        """Tokens read from the cache, which is taken to hold all but the last turn if that is long enough."""
        prefix = replace(self, turns=self.turns[:-1]).tokens
        return prefix if prefix >= least else 0

    def call_id(self, index):
        return digest(self.turns, index)[:20]


@dataclass
class Answer:
    """What `respond` may give, for the stand-in to put in its provider's format."""

    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments as a dict or as raw text)
    thinking: int | None = None  # tokens; by default, as the request's effort says
    finish: str | None = None  # "length", "content_filter", "refusal", or a word of the provider's own
    empty_ids: bool = False  # as some servers of the chat format give their calls

    @property
    def tokens(self):
        """Those of the visible answer."""
        return count_tokens(self.text) + sum(count_tokens(name + as_text(given)) for name, given in self.calls)


def digest(*values):
    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def count_tokens(text):
    return math.ceil(len(text) / 4)


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def text_of(content):
    """The words of a message's content, be it a string or a list of parts."""
    if isinstance(content, list):
        return "".join(part.get("text") or text_of(part.get("content")) for part in content)
    return content or ""


def finished(prompt, given):
    """The answer that `respond` gave, or else the default one, after thinking, stop sequences and the limit."""
    answer = Answer(given) if isinstance(given, str) else replace(given) if given else _default(prompt)
    if answer.thinking is None:
        answer.thinking = prompt.thinking
    for stop in prompt.stop:
        if stop in answer.text:
            answer.text, answer.finish = answer.text.split(stop)[0], "stop_sequence"
    if prompt.limit is not None and answer.thinking + answer.tokens > prompt.limit:
        thinking = min(answer.thinking, prompt.limit)
        return Answer(answer.text[: 4 * (prompt.limit - thinking)], [], thinking, "length")
    answer.finish = answer.finish or ("tool_calls" if answer.calls else "stop")
    return answer


def _default(prompt):
    rng = Random(digest([turn for turn in prompt.turns if turn[1]]))
    free = prompt.choice == "auto" and prompt.turns[-1][0] != "tool"
    if prompt.tools and (free or prompt.choice not in ("auto", "none")):
        name = prompt.choice if prompt.choice in prompt.tools else rng.choice(sorted(prompt.tools))
        schema = {"type": "object", **(prompt.tools[name] or {})}
        return Answer(calls=[(name, _fill(schema, schema, rng))])
    if prompt.schema is not None:
        return Answer(json.dumps(_fill(prompt.schema, prompt.schema, rng)))
    return Answer(_string({}, rng))


def _fill(schema, root, rng, depth=0):
    if "$ref" in schema:
        target = root
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return _fill(target, root, rng, depth + 1)
    if "const" in schema or "enum" in schema:
        return rng.choice(schema.get("enum") or [schema["const"]])
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return _fill(options[0 if depth < 4 else -1], root, rng, depth)
    kind = schema.get("type")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            return {name: _fill(part, root, rng, depth) for name, part in schema.get("properties", {}).items()}
        case "array":
            length = max(schema.get("minItems", 0), min(depth < 4, schema.get("maxItems", 1)))
            parts = schema.get("prefixItems") or [schema.get("items", {})] * length
            return [_fill(part, root, rng, depth) for part in parts]
        case "integer" | "number":
            return _number(schema, rng)
        case "boolean" | "null" as kind:
            return rng.random() < 0.5 if kind == "boolean" else None
    return _string(schema, rng)


def _number(schema, rng):
    step = 1 if schema["type"] == "integer" else 0.001
    most = schema.get("maximum", schema.get("exclusiveMaximum", math.inf) - step)
    least = schema.get("minimum", schema.get("exclusiveMinimum", min(1, most) - step) + step)
    whole = range(math.ceil(least), math.floor(min(most, least + 4)) + 1)
    return rng.choice(whole) if whole else least


def _string(schema, rng):
    text = _FORMATS.get(schema.get("format")) or " ".join(map(rng.choice, _WORDS)) + " is here."
    text = text.ljust(schema.get("minLength", 0), ".")[: schema.get("maxLength")]
    pattern = schema.get("pattern", "")
    return text if re.search(pattern, text) else _matching(re._parser.parse(pattern))


def _matching(parsed):
    """A short string that a parsed pattern matches."""
    text = ""
    for code, argument in parsed:
        if code.name in ("MAX_REPEAT", "MIN_REPEAT"):
            text += _matching(argument[2]) * max(argument[0], min(1, argument[1]))
        elif code.name in ("SUBPATTERN", "BRANCH"):
            text += _matching(argument[3] if code.name == "SUBPATTERN" else argument[1][0])
        elif code.name == "LITERAL":
            text += chr(argument)
        elif code.name in ("IN", "ANY", "NOT_LITERAL"):
            one = re._compiler.compile(re._parser.SubPattern(parsed.state, [(code, argument)]))
            text += one.search("a" + "".join(map(chr, range(32, 127))) + "\n")[0]
    return text
