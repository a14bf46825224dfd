"""What a flowchart says, in Mermaid's own terms. Labels are as written, entities and all."""

from dataclasses import dataclass, field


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
