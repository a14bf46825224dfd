"""Reads Mermaid's flowchart syntax into a chart, in one pass with no recursion."""

import re
from dataclasses import dataclass, field
from itertools import product
from typing import NoReturn

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.files import CAPS
from goalgraph.workflow.document.issues import printable

MAX_CHARACTERS = 1_000_000
_FENCE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[ \t]*+mermaid\b.*\n", re.MULTILINE | re.IGNORECASE)
_SPACES = re.compile(r"[^\S\n]*")
_MAX_WRITTEN = 50_000
# Before Python 3.11.5, (?:...)*+ keeps part of a failed repeat, so such groups are written (?>(?:...)*).
_NAME = r"\w++(?>(?:[-./]\w++)*)"
_QUOTED = r'"(?P<quoted>[^"]*+)"[ \t]*+'
_ENDS = r"(?=[ \t]*+(?:[\n;]|%%|\Z))"
_BREAK = re.compile(r"[\s;]+")
_COMMENT = re.compile(r"%%\{(?s:.*?)(?:\}%%|\Z)|%%(.*)")
_FRONT_MATTER = re.compile(r"---[ \t]*+\n((?:.*\n)*?)[ \t]*+---")
_TITLE = re.compile(r"^title:(.+)", re.MULTILINE)
_HEADER = re.compile(r"(flowchart(?:-elk)?|graph|agentflow-beta)\b(?:[ \t]++(?:TB|TD|BT|RL|LR)\b)?", re.IGNORECASE)
_STYLING = re.compile(
    r'(?:style|classDef|class|linkStyle|click)[ \t]++(?=\w)(?>(?:"[^"\n]*+"|[^\n;])*)'
    r"|direction[ \t]++(?:TB|TD|BT|RL|LR)\b|acc(?:Title|Descr)[ \t]*+(?::.*|\{[^}]*+\})"
)
_SUBGRAPH = re.compile(r'subgraph\b(?![-.])|flow[ \t]++(?=[\w"])')
_SUBGRAPH_ID = re.compile(rf"({_NAME})[ \t]*+\[")
_SUBGRAPH_TITLE = re.compile(rf"{_QUOTED}|(?P<bare>[^\n;]*+)")
_END = re.compile(rf"end{_ENDS}")
_GLOBAL = re.compile(rf"global{_ENDS}")
_CONNECTOR = re.compile(r"connector[ \t]++(?=\w)")
_STATEMENT_END = re.compile(_ENDS)
_NODE = re.compile(_NAME)
_OPENING = re.compile(r"\(\(\(|\(\(|\(\[|\[\[|\[\(|\[/|\[\\|\{\{|[(\[{>]")
_CLOSINGS = {"(((": ")))", "((": "))", "([": "])", "[[": "]]", "[(": ")]", "{{": "}}", "(": ")", "{": "}", "|": "|"}
_CLASS = re.compile(rf":::{_NAME}")
_PROPERTIES = re.compile(r'@\{((?>(?:"[^"]*+"|[^}"])*))\}')
_PROPERTY = re.compile(r'(\w++)[ \t]*+:[ \t]*+(?:"([^"]*+)"|([^,\n]*+))|\w++')
_NAMED_SHAPES = {
    "{": ("diam", "diamond", "decision", "question"),
    "([": ("stadium", "pill", "terminal"),
    "{{": ("hex", "hexagon", "prepare"),
    "[/\\": ("trap-b", "trapezoid", "trapezoid-bottom", "priority"),
    "((": ("circle", "circ"),
    "(((": ("dbl-circ", "double-circle"),
}
_AND = re.compile("&")
_BAR = re.compile(r"\|")
_LINK_ID = re.compile(r"(\w++)@(?=[-=<~])")
_LINE = r"(?P<line>-{2,}+[>xo]|-{3,}+|={2,}+[>xo]|={3,}+|-?(?<!\.)\.++-[>xo]?|~{3,}+)"
_LINK = re.compile(rf"(?P<tail>[<xo]?){_LINE}")
_LINK_WITH_TEXT = re.compile(rf'(?P<tail>[<xo]?)(?:--|==|-\.)[ \t]*+(?:{_QUOTED}|(?P<bare>[^"\n]+?)){_LINE}')
_RETURNS = re.compile(r"the next edge returns loop (.+)")


@dataclass
class Shape:
    opening: str = "["  # a trapezoid is "[/\\", since it opens as a parallelogram does
    label: str | None = None


@dataclass(frozen=True)
class Link:
    source: str
    target: str
    label: str
    dotted: bool
    crossed: bool


@dataclass(eq=False)
class Subgraph:
    id: str
    label: str
    drawn: bool = True  # agentflow's `global` block only keeps its nodes out of the others
    nodes: list[str] = field(default_factory=list)  # directly inside
    children: list["Subgraph"] = field(default_factory=list)
    all_nodes: list[str] = field(default_factory=list)  # at any depth


@dataclass
class Chart:
    title: str | None = None
    nodes: dict[str, Shape] = field(default_factory=dict)
    links: dict[Link, list[str]] = field(default_factory=dict)  # each with the loops that a comment says it returns
    subgraphs: list[Subgraph] = field(default_factory=list)  # as they end, so inner ones come first
    comments: list[str] = field(default_factory=list)
    guesses: dict[str, None] = field(default_factory=dict)

    def guess(self, text: str) -> None:
        self.guesses[text] = None


class Scanner:
    def __init__(self, content: bytes | str) -> None:
        self.text, self.at = _text_of(content), 0
        if fence := _FENCE.search(self.text):
            closing = re.compile(rf"^[ \t]*+{fence[1]}", re.MULTILINE).search(self.text, fence.end())
            self.text, self.at = self.text[: closing.start() if closing else None], fence.end()

    @property
    def ended(self) -> bool:
        return self.at >= len(self.text)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Moves past the pattern, if it is next but for spaces."""
        spaces = _SPACES.match(self.text, self.at)
        self.at = spaces.end() if spaces else self.at
        found = pattern.match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found

    def need(self, pattern: re.Pattern[str], expected: str) -> re.Match[str]:
        found = self.take(pattern)
        if found is None:
            rest = self.text[self.at : self.at + 30].partition("\n")[0]
            self.fail(f"expected {expected}, found {repr(rest) if rest else 'the end of the line'}")
        return found

    def fail(self, problem: str) -> NoReturn:
        line = self.text.count("\n", 0, self.at) + 1
        raise BadInputError(printable(f"Cannot import the flowchart. Line {line}: {problem}."))


def _text_of(content: bytes | str) -> str:
    too_long = BadInputError(f"The text has more than {MAX_CHARACTERS:,} characters, which is the limit.")
    if len(content) > 4 * MAX_CHARACTERS + 4:
        raise too_long
    try:
        text = content if isinstance(content, str) else content.decode("utf-8")
    except UnicodeDecodeError as error:
        raise BadInputError(f"Byte {error.start} of the flowchart is not UTF-8 text. Save it as UTF-8.") from None
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > MAX_CHARACTERS:
        raise too_long
    return text


def parse_chart(content: bytes | str) -> Chart:
    return _Parser(Scanner(content)).parse()


class _Parser:
    def __init__(self, scanner: Scanner) -> None:
        self.scanner, self.chart = scanner, Chart()
        self.open: list[Subgraph] = []
        self.housed: set[str] = set()
        self.link_ids: set[str] = set()
        self.returns: list[str] = []
        self.written = 0  # links, counting repeats
        self.agentflow = False

    def parse(self) -> Chart:
        scanner = self.scanner
        self._skip()
        if (front := scanner.take(_FRONT_MATTER)) and (title := _TITLE.search(front[1])):
            self.chart.title = title[1].strip().strip("\"'")
        self._skip()
        header = scanner.need(_HEADER, "flowchart, graph or agentflow-beta, or Markdown with a mermaid block")
        self.agentflow = header[1].lower() == "agentflow-beta"
        while self._skip():
            self._statement()
        if self.open:
            scanner.fail(f"the subgraph {self.open[-1].id[:60]!r} has no end")
        return self.chart

    def _skip(self) -> bool:
        """Moves to the next statement, if there is one."""
        while found := self.scanner.take(_BREAK) or self.scanner.take(_COMMENT):
            if found.lastindex:
                self.chart.comments.append(comment := found[1].strip())
                self.returns = said[1].split(", ") if (said := _RETURNS.fullmatch(comment)) else self.returns
        return not self.scanner.ended

    def _statement(self) -> None:
        if self.scanner.take(_STYLING):
            return
        if self.scanner.take(_SUBGRAPH):
            self._begin_subgraph()
        elif self.scanner.take(_END):
            self._end_subgraph()
        elif self.agentflow and self.scanner.take(_GLOBAL):
            self.open.append(Subgraph("global", "", drawn=False))
        else:
            self.scanner.take(_CONNECTOR)
            sources = self._nodes()
            while link := self._link():
                targets = self._nodes()
                self._join(sources, targets, *link)
                sources = targets
        self.scanner.need(_STATEMENT_END, "an arrow such as -->, or the end of the line")

    def _begin_subgraph(self) -> None:
        if named := self.scanner.take(_SUBGRAPH_ID):
            self.open.append(Subgraph(named[1], self._label("[")[0]))
        else:
            title = _text(self.scanner.need(_SUBGRAPH_TITLE, "a title"))
            self.open.append(Subgraph(title, title))
        self.scanner.take(_PROPERTIES)
        self._limit(len(self.open) + len(self.chart.subgraphs), CAPS["loops"] + CAPS["groups"], "subgraphs")

    def _end_subgraph(self) -> None:
        if not self.open:
            self.scanner.fail("this end closes no subgraph")
        subgraph = self.open.pop()
        # As in Mermaid, a node is in the first subgraph to end that mentions it.
        subgraph.nodes = [node for node in dict.fromkeys(subgraph.nodes) if node not in self.housed]
        subgraph.all_nodes = subgraph.nodes + [node for child in subgraph.children for node in child.all_nodes]
        self.housed.update(subgraph.nodes)
        if subgraph.drawn:
            self.chart.subgraphs.append(subgraph)
            if self.open:
                self.open[-1].children.append(subgraph)

    def _nodes(self) -> list[str]:
        names = [self._node()]
        while self.scanner.take(_AND):
            names.append(self._node())
        return [name for name in dict.fromkeys(names) if name not in self.link_ids]

    def _node(self) -> str:
        name = self.scanner.need(_NODE, "a node's id")[0]
        shape = Shape() if name in self.link_ids else self.chart.nodes.setdefault(name, Shape())
        if opening := self.scanner.take(_OPENING):
            shape.label, closing = self._label(opening[0])
            shape.opening = "[/\\" if (opening[0], closing) == ("[/", "\\]") else opening[0]
        self.scanner.take(_CLASS)
        if properties := self.scanner.take(_PROPERTIES):
            given = {key: quoted or bare.strip() for key, quoted, bare in _PROPERTY.findall(properties[1])}
            shape.label = given.get("label", shape.label)
            if "shape" in given:
                shape.opening = next((key for key, names in _NAMED_SHAPES.items() if given["shape"] in names), "[")
        if self.open and name in self.chart.nodes:
            self.open[-1].nodes.append(name)
        # A loop's note of stops, and a subgraph at the end of a link, are written as nodes too.
        self._limit(len(self.chart.nodes), CAPS["nodes"], "nodes", spare=CAPS["loops"] + CAPS["groups"])
        return name

    def _label(self, opening: str) -> tuple[str, str]:
        """The text up to the bracket that answers this one, and that bracket."""
        closing = _CLOSINGS.get(opening, "]")
        either = r"[/\\]\]" if opening in ("[/", "[\\") else re.escape(closing)
        pattern = re.compile(rf"(?:{_QUOTED}|(?P<bare>.*?))(?P<closing>{either})")
        found = self.scanner.need(pattern, f"a label and then {closing}")
        return _text(found), found["closing"]

    def _link(self) -> tuple[re.Match[str], str] | None:
        if named := self.scanner.take(_LINK_ID):
            self.link_ids.add(named[1])
        if link := self.scanner.take(_LINK):
            return link, self._label("|")[0] if self.scanner.take(_BAR) else ""
        link = self.scanner.take(_LINK_WITH_TEXT)
        return (link, _text(link)) if link else None

    def _join(self, sources: list[str], targets: list[str], link: re.Match[str], label: str) -> None:
        line = link["line"]
        if line.startswith("~"):  # invisible: it only moves nodes about
            return
        if self.agentflow and line == "-.-":
            self.chart.guess("A -.- link is a reference, along which no work goes, and was dropped.")
            return
        if link["tail"] or line[-1] not in ">x":
            self.chart.guess("A line with no arrowhead, or with two, was read as one edge from left to right.")
        for source, target in product(sources, targets):
            self.chart.links.setdefault(Link(source, target, label, "." in line, line[-1] == "x"), self.returns)
            self._limit(len(self.chart.links), CAPS["edges"], "edges")
        self.returns = []
        self.written += len(sources) * len(targets)
        self._limit(self.written, _MAX_WRITTEN, "links, counting repeats")

    def _limit(self, count: int, cap: int, what: str, spare: int = 0) -> None:
        if count > cap + spare:
            self.scanner.fail(f"there are more than {cap:,} {what}, which is the limit")


def _text(found: re.Match[str]) -> str:
    if found["quoted"] is None:
        return found["bare"].strip()
    return found["quoted"][1:-1] if re.fullmatch("`.+`", found["quoted"], re.DOTALL) else found["quoted"]
