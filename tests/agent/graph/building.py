"""Small graphs for the tests, by script or at random."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from goalgraph.agent.graph.aim_graph import AimGraph, Ruling
from goalgraph.agent.graph.names import START
from goalgraph.session import Match

quick = settings(
    max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

AWKWARD = [
    "start",
    "x_NoGo",
    "x (aim)",
    "x (NoGo)",
    "a/start",
    "n0",
    "",
    " padded ",
    "a\r\nb\rc\td",
    "\x00\x1b[31m\x7f\x85\ufffe",
    "\ud83d\ude00 \udc00",
    "_x0000_ _x005F_ _x0041\x00",
    "</script><img src=x onerror=\"document.title='run'\"> &amp; ]]> $\\frac$",
    "質問する \u202eשאל 🙂",
]
any_text = st.sampled_from(AWKWARD) | st.text(st.characters(exclude_categories=()), max_size=12)
few_aims = st.sampled_from(["a", "A.", "b", "c", "d"])


def checked(verdict, reason="seen", **more):
    return Ruling(verdict, "evidence", None, reason, **more)


def judged(verdict, rating=4, reason="felt", **more):
    return Ruling(verdict, "judge", rating, reason, **more)


def graph_of(*steps):
    """Each step is (origin, aim, ruling)."""
    graph = AimGraph()
    for turn, (origin, aim, ruling) in enumerate(steps):
        graph.record(origin, aim, ruling, turn)
    return graph


@st.composite
def graphs(draw, aims=few_aims, verdicts=("Go", "Progress", "NoGo"), words=None):
    words = st.sampled_from(["why", "because"]) if words is None else words
    rulings = st.builds(
        Ruling,
        st.sampled_from(verdicts),
        st.sampled_from(["evidence", "judge"]),
        st.integers(1, 7),
        words,
        st.none() | words,
        st.sampled_from(["structural", "run"]),
    )
    graph, position = AimGraph(), START
    for turn, (aim, ruling, anew) in enumerate(draw(st.lists(st.tuples(aims, rulings, st.booleans()), max_size=10))):
        position = graph.record(START if anew else position, aim, ruling, turn)
    return graph


def contents(graph):
    network = graph.network
    return (
        dict(network.graph),
        dict(network.nodes(data=True)),
        {(a, b): data for a, b, data in network.edges(data=True)},
    )


def exact(text, candidates, k):
    """A search that finds only the text itself."""
    return sorted((Match(each, float(each == text)) for each in candidates), key=lambda match: -match.similarity)[:k]
