"""Text from a graph or its file, made fit to show."""

_LONGEST_QUOTE = 60


def printable(text: str) -> str:
    """One line, without the characters that would steer a terminal, reorder a line or break a file."""
    line = " ".join(text.split())
    if line.isprintable():
        return line
    return "".join(each if each.isprintable() or each in "\u200c\u200d" else "\ufffd" for each in line)


def quoted(value: object) -> str:
    """A piece of a file, made fit for a terminal."""
    text = str(value)
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")
