"""Any Python string as XML text, and untrusted XML as a tree."""

import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from goalgraph.errors import BadInputError

MAX_ELEMENTS = 2_000_000
_MAX_DEPTH = 50

# XML cannot hold these at all, even as references, so they are spelt _xHHHH_, as in Office files.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-F]{4})")
_SPELT = re.compile("_x(00[01][0-9A-F]|D[89A-F][0-9A-F]{2}|FFF[EF]|005F)_")
# A parser turns a bare CR into LF, and any of the three into a space inside an attribute.
_REFERENCES = (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ('"', "&quot;"), *((c, f"&#{ord(c)};") for c in "\t\n\r"))


def escape(text: str) -> str:
    text = _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    for character, reference in _REFERENCES:
        text = text.replace(character, reference)
    return text


def restore(text: str) -> str:
    """Undo what is left of `escape` after parsing."""
    return _SPELT.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text


def parse(data: bytes) -> Element:
    """Tags lose their namespace. Parsing stops at a DOCTYPE, before any entity is expanded or fetched."""
    if data.count(b"<") - data.count(b"</") > MAX_ELEMENTS:
        raise BadInputError(f"it has more than {MAX_ELEMENTS:,} XML elements, which is the limit.")
    builder, open_tags = TreeBuilder(), []

    def start(tag: str, attributes: dict[str, str]) -> None:
        open_tags.append(tag.rpartition(":")[2])
        if len(open_tags) > _MAX_DEPTH:
            raise BadInputError(f"its XML is nested more than {_MAX_DEPTH} deep, which is the limit.")
        builder.start(open_tags[-1], attributes)

    def refuse_doctype(*_: object) -> None:
        raise BadInputError("it has a DOCTYPE, which can declare entities. GraphML needs none: remove it.")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: builder.end(open_tags.pop())
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, refuse_doctype
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: an encoding that expat lacks
        raise BadInputError(f"it is not well-formed XML ({error}).") from None
    return builder.close()
