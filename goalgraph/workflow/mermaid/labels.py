"""Any text as a Mermaid label, and a label as text."""

import html.entities
import re

PERSON = " (a person)"
PROJECTION = "grooph mermaid: a projection of "

_ESCAPES = {"#": "#35;", "&": "#38;", "\\": "#92;", '"': "#quot;", "<": "#lt;", ">": "#gt;", "`": "#96;"}
# Besides grooph's, whatever a terminal would obey, and halves of a character, which UTF-8 cannot hold.
_ESCAPED = re.compile(
    r'[#&\\"<>`]|%%|d(?=irection)|:(?=\S)|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]'
)
_ENTITY = re.compile(r"&?#([0-9]{1,7});|[#&]([A-Za-z][A-Za-z0-9]{1,31});")


def escape(text: str) -> str:
    return _ESCAPED.sub(lambda found: _ESCAPES.get(found[0]) or entities(found[0]), re.sub(r"[\r\n]+", " ", text))


def entities(text: str) -> str:
    return "".join(f"#{ord(character)};" for character in text)


def unescape(label: str) -> str:
    return _ENTITY.sub(_character, re.sub(r"<br ?/?>", " ", label, flags=re.IGNORECASE))


def _character(entity: re.Match[str]) -> str:
    if entity[1]:
        return chr(int(entity[1])) if int(entity[1]) < 0x110000 else entity[0]
    return html.entities.html5.get(f"{entity[2]};", entity[0])
