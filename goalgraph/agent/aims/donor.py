"""The graph that an agent starts from: the one before it in a chain, a donor, or an empty one."""

from collections.abc import Sequence

from goalgraph._util.files import own_or_shipped
from goalgraph._util.hashes import file_sha256
from goalgraph._util.paths import here_or_bundled
from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.graphml import from_graphml, read_graph
from goalgraph.agent.graph.transfer import as_donor
from goalgraph.agent.settings import AgentSettings
from goalgraph.errors import BadInputError, RunError, hint
from goalgraph.session import Session

_STAGE = "stage:"


def check_donor(settings: AgentSettings, stages: Sequence[str]) -> str:
    """Before any spend. Returns the hash of a donor that is a file."""
    donor = settings.donor_graph
    if not donor:
        return ""
    if donor.startswith(_STAGE):
        stage = donor.removeprefix(_STAGE)
        if stage not in stages:
            raise BadInputError(f"donor_graph names no earlier stage: '{stage}'. {hint(stage, stages)}")
        return ""
    path = here_or_bundled(own_or_shipped(donor))
    if _is_empty(read_graph(path)):
        raise BadInputError(f"The donor graph {donor} holds no aim, so it would change nothing.")
    return file_sha256(path)


def starting_graph(session: Session, settings: AgentSettings, file_name: str, game: str) -> tuple[AimGraph, bool]:
    """The graph, and whether it came from the session before. `file_name` is the artifact that it is kept as.

    What the session before had checked is not trusted if it was playing another `game`.
    """
    if not settings.reads_graph:
        return AimGraph(), False
    carried = session.inherit(file_name) if settings.carry_graph else None
    try:
        graph = _donor(session, settings, file_name) if carried is None else from_graphml(carried, file_name)
    except BadInputError as error:
        raise RunError(str(error)) from None
    if graph is None:
        return AimGraph(), False
    same_game = carried is None or graph.network.graph.get("game") == game
    return as_donor(graph, trusted=settings.donor_trusted and same_game), carried is not None


def _donor(session: Session, settings: AgentSettings, file_name: str) -> AimGraph | None:
    donor = settings.donor_graph
    if donor.startswith(_STAGE):
        paved = session.inherit(file_name, stage=donor.removeprefix(_STAGE))
        graph = AimGraph() if paved is None else from_graphml(paved, donor)
        if _is_empty(graph):
            raise RunError(f"The {donor} left no aim to start from. Register a new plan with a longer stage.")
        return graph
    if not donor:
        return None
    path = here_or_bundled(own_or_shipped(donor))
    graph = read_graph(path)
    if file_sha256(path) != settings.donor_sha256:
        raise RunError(f"The donor graph {donor} has changed since the plan was frozen. Restore it.")
    return graph


def _is_empty(graph: AimGraph) -> bool:
    return not graph.live_nodes() and not graph.ruled_out()
