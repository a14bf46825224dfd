"""Gives everything in a scene its place, from top to bottom.

A frame is laid out by itself and is then one cell of the frame round it. An arrow has a cell in each row that it
passes, one of which holds its label, so that it runs through no card and its label covers nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from goalgraph.workflow.document.walks import flow_order
from goalgraph.workflow.views.geometry import PADDING, Box, Drawing, Item, Point, card_size, label_size, panel_width
from goalgraph.workflow.views.rows import Cell, Tie, line_up, ranks, spread, straighten
from goalgraph.workflow.views.scene import Arrow, Card, Frame, lineage
from goalgraph.workflow.views.text import size_of

_GAP, _LANE = 22, 11
_MOST_CELLS = 10_000  # in one frame; past that, the longest arrows cut straight across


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
        degree = Counter((end, side) for link in self.links for side, end in enumerate(link.ends))
        chains, spare = {}, _MOST_CELLS
        for link in sorted(self.links, key=lambda link: (link.arrow.look != "onward", len(self._between(link)))):
            passed, strength = self._between(link), 4 if link.arrow.look == "onward" else 1
            # The label goes by the less crowded end; failing that, by the end that the arrow leaves.
            crowding = degree[link.upper, 0] - degree[link.lower, 1]
            low = crowding > 2 or (crowding >= -2 and link.arrow in self.drawing.upward)
            labelled = passed[-1 if low else 0]
            spare -= len(passed)
            chain = {row: Cell(_LANE, 0, strength) for row in (passed if spare > 0 else [labelled])}
            if link.upper and link.lower and link.arrow.lines:
                width, height = label_size(link.arrow)
                chain[labelled] = self.labels[link.arrow] = Cell(width + _LANE, height, strength)
            for row, cell in chain.items():
                self.rows[row].append(cell)
            chains[link] = list(chain.values())
            stops = [*self._end(link, 0), *((cell, 0.0) for cell in chains[link]), *self._end(link, 1)]
            for (upper, leaves), (lower, enters) in pairwise(stops):
                upper.below.append(Tie(lower, enters - leaves, strength))
                lower.above.append(Tie(upper, leaves - enters, strength))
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
            slant = max((abs(tie.other.x + tie.offset - cell.x) for cell in row for tie in cell.above), default=None)
            y += 0 if slant is None else min(16 + slant / 5, 70)
            height = max(cell.height for cell in row)
            for cell in row:
                bands[cell], cell.top = (y, y + height), y + (height - cell.height) / 2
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
                head = self._stub(link, 0, ports)
                head.append((head[-1][0], bands[self.cells[self.child[link.upper]]][1]))
            if link.lower:
                tail = self._stub(link, 1, ports)
                tail.insert(0, (tail[0][0], bands[self.cells[self.child[link.lower]]][0]))
            drawing.routes[link.arrow] = head + middle + tail

    def _ports(self, chains: dict[_Link, list[Cell]]) -> dict[tuple[_Link, int], float]:
        """Where along a card's bottom or top each link meets it."""
        meeting: dict[tuple[Card, int], dict[_Link, float]] = defaultdict(dict)
        for link, chain in chains.items():
            for side, end in enumerate(link.ends):
                if isinstance(end, Card) and end in self.cells:
                    meeting[end, side][link] = chain[-side].x
        ports: dict[tuple[_Link, int], float] = {}
        for (card, side), wishes in meeting.items():
            x, reach = self.cells[card].x, max(card_size(card)[0] / 2 - _GAP, 0)
            ports |= {(link, side): at for link, at in spread(wishes, x - reach, x + reach).items()}
        return ports

    def _stub(self, link: _Link, side: int, ports: dict[tuple[_Link, int], float]) -> list[Point]:
        """The part of a link's route that lies in the cell at one of its ends."""
        end = link.ends[side]
        assert end is not None
        child = self.child[end]
        box, [(cell, offset)] = self.drawing.boxes[child], self._end(link, side)
        if end is child:
            return [(ports.get((link, side), cell.x + offset), box.y if side else box.y + box.height)]
        return [(x + box.x, y + box.y) for x, y in self.inner[child].routes[link.arrow]]


def _contents(item: Item) -> list[Item]:
    return [item, *(inner for child in item.children for inner in _contents(child))] if type(item) is Frame else [item]


def _centred(cell: Cell, width: float, height: float) -> Box:
    return Box(cell.x - width / 2, cell.top + (cell.height - height) / 2, width, height)
