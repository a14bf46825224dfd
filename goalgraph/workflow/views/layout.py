"""Gives everything in a scene its place, from top to bottom.

A frame is laid out by itself and is then one cell of the frame round it. An arrow has a cell in each row that it
passes, one of which holds its label, so that it runs through no card and its label covers nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from goalgraph.workflow.document.walks import flow_order
from goalgraph.workflow.views.rows import MAX_ABREAST, TRUNK, Cell, line_up, ranks, spread, straighten, tie
from goalgraph.workflow.views.scene import Arrow, Card, Frame, lineage
from goalgraph.workflow.views.text import size_of

_GAP, _LANE = 22, 11
_MAX_CELLS = 10_000  # in one frame; past that, the longest arrows cut straight across
Point = tuple[float, float]
Item = Card | Frame
PADDING = 12


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float


@dataclass
class Drawing:
    """Measured from the frame's top left corner. A route runs downwards, against its arrow if that is `upward`."""

    width: float = 0
    height: float = 0
    boxes: dict[Item | Arrow, Box] = field(default_factory=dict)  # an arrow's box is its label's
    routes: dict[Arrow, list[Point]] = field(default_factory=dict)
    upward: set[Arrow] = field(default_factory=set)

    def absorb(self, inner: "Drawing", at: Box) -> None:
        self.boxes |= {key: Box(box.x + at.x, box.y + at.y, box.width, box.height) for key, box in inner.boxes.items()}
        self.routes |= {arrow: [(x + at.x, y + at.y) for x, y in route] for arrow, route in inner.routes.items()}
        self.upward |= inner.upward


@dataclass(frozen=True)
class _Link:
    """An arrow as one frame sees it. An end that is None lies beyond the frame's top or bottom."""

    arrow: Arrow
    upper: Item | None
    lower: Item | None

    @property
    def ends(self) -> tuple[Item | None, Item | None]:
        return self.upper, self.lower


def lay_out(root: Frame, arrows: Sequence[Arrow]) -> Drawing:
    own: dict[Item, list[Arrow]] = defaultdict(list)
    for arrow in arrows:
        around = lineage(arrow.target)[1:]
        own[next(frame for frame in lineage(arrow.source)[1:] if frame in around)].append(arrow)
    return _Layout(root, own, []).drawing


class _Layout:
    def __init__(self, frame: Frame, own: dict[Item, list[Arrow]], crossing: list[_Link]) -> None:
        self.frame, self.drawing = frame, Drawing()
        self.child = {item: child for child in frame.children for item in _contents(child)}
        self.rank, links = self._rank([arrow for arrow in own[frame] if arrow.source is not arrow.target])
        self.links = crossing + links
        self.inner: dict[Item, Drawing] = {
            child: _Layout(child, own, self._crossing(child)).drawing
            for child in frame.children
            if isinstance(child, Frame)
        }
        self.curls = [arrow for arrow in own[frame] if arrow.source is arrow.target]
        self.cells = {child: self._cell(child) for child in self.rank}
        # Cards and frames are in the odd rows, and labels in the rows between them.
        self.rows: list[list[Cell]] = [[] for _ in range(2 * max(self.rank.values(), default=-1) + 3)]
        for child, cell in self.cells.items():
            self.rows[2 * self.rank[child] + 1].append(cell)
        self.labels: dict[Arrow, Cell] = {}
        chains = self._chains()
        line_up(self.rows)
        straighten(chains.values(), self.rows)
        self._draw(chains, self._stack_rows())

    def _rank(self, arrows: list[Arrow]) -> tuple[dict[Item, int], list[_Link]]:
        ends = {arrow: (self.child[arrow.source], self.child[arrow.target]) for arrow in arrows}
        order = flow_order(self.frame.children, (pair for arrow, pair in ends.items() if arrow.look != "back"))
        place = {item: index for index, item in enumerate(order)}
        self.drawing.upward = upward = {arrow for arrow, (one, other) in ends.items() if place[one] > place[other]}
        links = [_Link(a, a.target, a.source) if a in upward else _Link(a, a.source, a.target) for a in arrows]
        return ranks(order, (pair[::-1] if arrow in upward else pair for arrow, pair in ends.items())), links

    def _crossing(self, frame: Frame) -> list[_Link]:
        def inside(end: Item | None) -> Item | None:
            return end if end and end is not frame and self.child[end] is frame else None

        links = (_Link(link.arrow, inside(link.upper), inside(link.lower)) for link in self.links)
        return [link for link in links if link.upper or link.lower]

    def _cell(self, child: Item) -> Cell:
        if isinstance(child, Frame):
            return Cell(self.inner[child].width + _GAP, self.inner[child].height, 100)
        width, height = card_size(child)
        curls = [label_size(arrow) for arrow in self.curls if arrow.source is child]
        beside = max((wide + 2 * _GAP for wide, _ in curls), default=0)
        return Cell(width + 2 * beside + _GAP, max(height, sum(high + 4 for _, high in curls)), 100)

    def _chains(self) -> dict[_Link, list[Cell]]:
        """The cells that each link passes between its ends."""
        degree = Counter((end, side) for link in self.links for side, end in enumerate(link.ends) if end)
        chains, spare = {}, _MAX_CELLS
        lanes: dict[tuple[object, int], Cell] = {}
        for link in sorted(self.links, key=lambda link: (link.arrow.look != "onward", len(self._between(link)))):
            arrow, passed = link.arrow, self._between(link)
            strength = 4 if arrow.look == "onward" else 1
            # The label goes by the less crowded end; failing that, by the end that the arrow leaves.
            out, into = (degree[end, side] if end else 0 for side, end in enumerate(link.ends))
            low = out - into > 2 or (out - into >= -2 and arrow in self.drawing.upward)
            # Plain arrows that fan out from one card, or in to one, share a trunk.
            plain = arrow.look == "onward" and not arrow.shared and arrow not in self.drawing.upward
            side = int(into > out)
            trunk = (link.ends[side], side) if plain and max(out, into) > MAX_ABREAST else None
            spare -= len(passed)
            own, labelled = passed[-1 if low else 0], arrow.lines and link.upper and link.lower
            width, height = label_size(arrow) if labelled else (0, 0)
            chain = {own: Cell(width + _LANE, height, strength)}
            self.rows[own].append(chain[own])
            if labelled:
                self.labels[arrow] = chain[own]
            for row in passed if spare > 0 else ():
                if row != own:
                    if (trunk or link, row) not in lanes:
                        lanes[trunk or link, row] = Cell(_LANE, 0, TRUNK if trunk else strength)
                        self.rows[row].append(lanes[trunk or link, row])
                    chain[row] = lanes[trunk or link, row]
            chains[link] = [chain[row] for row in sorted(chain)]
            tie([*self._end(link, 0), *((cell, 0.0) for cell in chains[link]), *self._end(link, 1)], strength)
        return chains

    def _between(self, link: _Link) -> range:
        first = 2 * self.rank[self.child[link.upper]] + 2 if link.upper else 0
        return range(first, 2 * self.rank[self.child[link.lower]] + 1 if link.lower else len(self.rows))

    def _end(self, link: _Link, side: int) -> list[tuple[Cell, float]]:
        """The cell at a link's upper or lower end, if it has one, and how far from its middle the link meets it."""
        end = link.ends[side]
        if end is None:
            return []
        child = self.child[end]
        if isinstance(child, Card):
            return [(self.cells[child], 0)]
        inner = self.inner[child]
        x = inner.width - panel_width(child) / 2 if end is child else inner.routes[link.arrow][side - 1][0]
        return [(self.cells[child], x - inner.width / 2)]

    def _stack_rows(self) -> dict[Cell, tuple[float, float]]:
        """Sizes the frame, and returns the top and bottom of each cell's row."""
        cells = [cell for row in self.rows for cell in row]
        left = min((cell.x - cell.width / 2 for cell in cells), default=0) - PADDING / 2
        for cell in cells:
            cell.x -= left
        bands, y = {}, float(PADDING)
        for row in filter(None, self.rows):
            slant = max((abs(pull.other.x + pull.offset - cell.x) for cell in row for pull in cell.above), default=None)
            y += 0 if slant is None else min(16 + slant / 5, 70)
            height = max(cell.height for cell in row)
            for cell in row:
                bands[cell], cell.top = (y, y + height), y
            y += height
        right = max((cell.x + cell.width / 2 for cell in cells), default=0) + PADDING / 2
        self.drawing.width = right + panel_width(self.frame)
        self.drawing.height = max(y + PADDING, size_of(self.frame.lines)[1] + 2 * PADDING)
        return bands

    def _draw(self, chains: dict[_Link, list[Cell]], bands: dict[Cell, tuple[float, float]]) -> None:
        drawing = self.drawing
        for child, cell in self.cells.items():
            if isinstance(child, Card):
                drawing.boxes[child] = _centred(cell, *card_size(child))
            else:
                drawing.boxes[child] = at = _centred(cell, self.inner[child].width, self.inner[child].height)
                drawing.absorb(self.inner[child], at)
        for arrow, cell in self.labels.items():
            drawing.boxes[arrow] = _centred(cell, *label_size(arrow))
        free = {child: cell.top for child, cell in self.cells.items()}
        for arrow in self.curls:
            card = drawing.boxes[arrow.source]
            drawing.boxes[arrow] = Box(card.x + card.width + 2 * _GAP, free[arrow.source], *label_size(arrow))
            free[arrow.source] += drawing.boxes[arrow].height + 4
        ports = self._ports(chains)
        for link, chain in chains.items():
            middle = [(cell.x, y) for cell in chain for y in bands[cell]]
            head, tail = [(middle[0][0], 0.0)], [(middle[-1][0], drawing.height)]
            if link.upper:
                head = self._stub(link, 0, ports.get((link.upper, chain[0])))
                head.append((head[-1][0], bands[self.cells[self.child[link.upper]]][1]))
            if link.lower:
                tail = self._stub(link, 1, ports.get((link.lower, chain[-1])))
                tail.insert(0, (tail[0][0], bands[self.cells[self.child[link.lower]]][0]))
            drawing.routes[link.arrow] = head + middle + tail

    def _ports(self, chains: dict[_Link, list[Cell]]) -> dict[tuple[Item | None, Cell], float]:
        """Where along its bottom or top a card is met from each cell next to it."""
        meeting: dict[tuple[Card, int], dict[Cell, float]] = defaultdict(dict)
        for link, chain in chains.items():
            for side, end in enumerate(link.ends):
                if isinstance(end, Card) and end in self.cells:
                    meeting[end, side][chain[-side]] = chain[-side].x
        ports: dict[tuple[Item | None, Cell], float] = {}
        for (card, _), wishes in meeting.items():
            x, reach = self.cells[card].x, max(card_size(card)[0] / 2 - _GAP, 0)
            ports |= {(card, cell): at for cell, at in spread(wishes, x - reach, x + reach).items()}
        return ports

    def _stub(self, link: _Link, side: int, port: float | None) -> list[Point]:
        """The part of a link's route that lies in the cell at one of its ends."""
        end = link.ends[side]
        assert end is not None
        child = self.child[end]
        box, [(cell, offset)] = self.drawing.boxes[child], self._end(link, side)
        if end is child:
            return [(cell.x + offset if port is None else port, box.y if side else box.y + box.height)]
        return [(x + box.x, y + box.y) for x, y in self.inner[child].routes[link.arrow]]


def _contents(item: Item) -> list[Item]:
    return [item, *(inner for child in item.children for inner in _contents(child))] if type(item) is Frame else [item]


def _centred(cell: Cell, width: float, height: float) -> Box:
    return Box(cell.x - width / 2, cell.top + (cell.height - height) / 2, width, height)


def card_size(card: Card) -> Point:
    width, height = size_of(card.lines)
    return (width + 16, height + 4) if card.look == "start" else (max(width + 40, 130), height + 16)


def label_size(arrow: Arrow) -> Point:
    width, height = size_of(arrow.lines)
    return width + 10, max(height + 6, 14)


def panel_width(frame: Frame) -> float:
    """A frame's text stands to the right of its contents, where no arrow runs."""
    return size_of(frame.lines)[0] + 2 * PADDING if frame.lines else 0
