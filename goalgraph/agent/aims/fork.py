"""The fork: take the next aim from the graph, or a new one."""

from collections.abc import Set
from dataclasses import dataclass

from goalgraph.agent import prompts, replies
from goalgraph.agent.aims.candidates import Candidate, find_candidates
from goalgraph.agent.aims.verdict import Aim, Review
from goalgraph.agent.answer import answer_in
from goalgraph.agent.character import Character
from goalgraph.agent.conversation import Window
from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.confidence import Verdict
from goalgraph.agent.graph.routes import Route, find_route
from goalgraph.agent.records.rows import TurnRow
from goalgraph.agent.settings import AgentSettings
from goalgraph.session import Session


@dataclass(frozen=True)
class Situation:
    """What whoever picks the next aim may read. `proposal` is the judge's, after an advance."""

    window: Window
    recall: str
    notes: str
    proposal: Aim | None


class Fork:
    """Trust is the gate's faith in the graph. It is never shown to a model."""

    def __init__(
        self, session: Session, settings: AgentSettings, character: Character, graph: AimGraph, trust: float
    ) -> None:
        self.trust = trust
        self._session = session
        self._settings = settings
        self._character = character
        self._graph = graph

    def choose(self, position: str, spent: Set[str], situation: Situation, row: TurnRow) -> Aim | None:
        """None leaves the choice to the judge's proposal or the planner. No aim in `spent` is taken."""
        settings, goal, nearest = self._settings, self._character.goal, self._session.nearest
        route = find_route(self._graph, position, goal, nearest)
        route = route if route and route.next_aim not in spent else None
        row.fork_has_path, row.fork_path_sim = route is not None, route.similarity if route else None
        if settings.aim_fork_mode == "gate":
            return self._gate(route)
        grooved = settings.candidate_ranking == "grooved"
        candidates = find_candidates(self._graph, position, goal, route, nearest, grooved=grooved, spent=spent)
        if not candidates:
            return None
        return self._arbitrate(candidates, situation, row) or self._gate(route)

    def learn(self, review: Review, verdict: Verdict | None) -> None:
        """After a turn under an aim that came from the graph."""
        if verdict in ("Go", "Progress"):
            self.trust = min(1.0, self.trust / self._settings.trust_decay)
        elif verdict == "NoGo" or review.is_bad:
            self.trust = max(self._settings.trust_floor, self.trust * self._settings.trust_decay)

    def _gate(self, route: Route | None) -> Aim | None:
        if route is None or route.similarity * self.trust < self._settings.route_min_score:
            return None
        return self._adopt(route.next_aim)

    def _adopt(self, text: str) -> Aim:
        known = [self._graph.info(node) for node in self._graph.nodes_of(text)]
        proof = next((each.proof_move for each in known if each.proof_move and self._settings.aim_proof), None)
        return Aim(text, "graph_path", proof=proof, inherited=any(each.inherited for each in known))

    def _arbitrate(self, candidates: list[Candidate], situation: Situation, row: TurnRow) -> Aim | None:
        offer = prompts.fork_offer(candidates, situation.notes)
        messages = prompts.fork_messages(self._character, situation.window, situation.recall, offer, situation.proposal)
        reply = self._session.ask("judge", messages, schema=replies.fork_schema(len(candidates)))
        number, new_aim = replies.read_choice(answer_in(reply), len(candidates))
        row.note_recalled(offer)
        row.fork_context_chars, row.fork_candidates = len(offer), len(candidates)
        row.fork_path_offered = any(each.kind == "path" for each in candidates)
        if number:
            chosen = candidates[number - 1]
            row.fork_outcome, row.fork_choice, row.fork_choice_kind = "graph_path", chosen.text, chosen.kind
            row.fork_choice_hops, row.fork_choice_groove = chosen.hops, chosen.groove
            return self._adopt(chosen.text)
        if new_aim and not self._graph.is_ruled_out(new_aim):
            row.fork_outcome, row.fork_choice, row.fork_choice_kind = "carried", new_aim, "new"
            return Aim(new_aim, "carried", situation.proposal.suggestion if situation.proposal else "")
        row.fork_outcome = "fell_through"
        return None
