"""One agent through its turns: pick an aim, respond, be judged, record the verdict."""

from dataclasses import replace

from goalgraph.agent import prompting, replies
from goalgraph.agent.conversation import Line, Window, last_lines
from goalgraph.agent.fork import next_trust, passes_gate
from goalgraph.agent.rows import TurnRow
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.verdict import Aim, Review, decide, is_new, settle
from goalgraph.graph.aim_graph import START, AimGraph, RuledOut, Ruling
from goalgraph.graph.confidence import Verdict
from goalgraph.graph.routes import find_route
from goalgraph.memory.ruled_out import full_list, inline_note, recall_nearest
from goalgraph.session import Session
from goalgraph.tasks.task import Answer, Play, Task

# A proposed aim this close to a refuted one is that aim in other words.
_SAME_AIM = 0.86


class Player:
    def __init__(self, session: Session, settings: AgentSettings, task: Task) -> None:
        self.graph = AimGraph()
        self.conversation = [Line("keeper", task.opening)]
        self.solved = False
        self._session = session
        self._settings = settings
        self._task = task
        self._aim: Aim | None = None
        self._position = START
        self._trust = 1.0
        self._aim_source: str | None = None

    def take_turn(self, turn: int) -> TurnRow:
        row = TurnRow()
        recall = self._recall()
        if self._settings.aim_system and self._aim is None:
            self._aim = self._follow_route(row) or self._plan(recall)
        answer = self._respond(recall, row)
        if self._aim is not None:
            self._review(replace(self._aim, turns=self._aim.turns + 1), answer, turn, row)
        if self._settings.aim_system:
            row.aim_source, row.graph_trust = self._aim_source, round(self._trust, 6)
            row.graph_nodes, row.graph_edges = len(self.graph.network), self.graph.network.number_of_edges()
        return row

    def _window(self) -> Window:
        return last_lines(self.conversation, self._settings.context_window)

    def _recall(self) -> str:
        """One block a turn, which the planner and the actor both read."""
        settings = self._settings
        if settings.graph_memory_mode == "description":
            return full_list(self.graph.ruled_out())
        if settings.graph_memory_mode != "graph":
            return ""
        last_said = [line.text for line in self.conversation if line.speaker == "agent"][-1:]
        query = self._aim.text if self._aim else " ".join(last_said) or self._task.goal
        return recall_nearest(
            self.graph.ruled_out(), query, self._session.nearest, settings.graph_recall_k, settings.graph_recall_chars
        )

    def _follow_route(self, row: TurnRow) -> Aim | None:
        if self._settings.graph_memory_mode == "none":
            return None
        route = find_route(self.graph, self._position, self._task.goal, self._session.nearest)
        row.fork_has_path, row.fork_path_sim = route is not None, route.similarity if route else None
        if route is None or not passes_gate(route, self._trust, self._settings):
            return None
        return Aim(route.next_aim, "graph_path")

    def _plan(self, recall: str) -> Aim | None:
        """An unusable plan leaves this turn without an aim; the next turn asks again."""
        messages = prompting.planner_messages(self._task.goal, self._window(), recall)
        return replies.read_plan(self._session.ask("judge", messages, schema=replies.planner_schema()).text)

    def _respond(self, recall: str, row: TurnRow) -> Answer:
        window = self._window()
        messages = prompting.actor_messages(self._task.goal, window, self._aim, recall)
        message = replies.read_message(self._session.ask("actor", messages, schema=replies.actor_schema()).text)
        answer = self._task.answer(Play(message))
        row.history_len, row.hidden_messages = len(self.conversation), window.hidden
        row.recall_chars = len(recall) + sum(len(line.text) for line in window.lines if line.speaker == "narrator")
        row.graph_contribution_chars = row.recall_chars
        row.message, row.keeper_reply, row.advanced = message, answer.text, answer.advanced
        row.retread = answer.retread
        row.keeper_move, row.keeper_verdict = answer.move, answer.verdict
        self.conversation += [Line("agent", message), Line("keeper", answer.text)]
        self.solved |= answer.solved
        return answer

    def _review(self, aim: Aim, answer: Answer, turn: int, row: TurnRow) -> None:
        messages = prompting.judge_messages(self._task.goal, self._window(), aim)
        opinion = replies.read_review(self._session.ask("judge", messages, schema=replies.judge_schema()).text)
        review = settle(opinion, answer, aim)
        verdict = decide(review, aim, self._settings)
        if aim.chosen_by == "graph_path":
            self._trust = next_trust(self._trust, review, verdict, self._settings)
        if verdict is None:
            self._aim = replace(aim, suggestion=review.suggestion, last_rating=review.rating or aim.last_rating)
        else:
            self._record(aim, verdict, review, answer, turn)
            self._aim = None if verdict == "NoGo" else self._next_aim(aim, review, row)
        row.aim, row.aim_chosen_this_turn, row.persistence_count = aim.text, aim.chosen_by, aim.turns
        row.judge_rating, row.judge_usable = opinion.rating, opinion.rating is not None
        row.rating, row.aim_status, row.verdict, row.verdict_source = (
            review.rating,
            review.status,
            verdict,
            review.source,
        )
        row.justification, row.suggestion, row.next_aim = (review.justification, review.suggestion, review.next_aim)

    def _record(self, aim: Aim, verdict: Verdict, review: Review, answer: Answer, turn: int) -> None:
        # What was observed, rather than what the judge made of it.
        reason = replies.one_line(f'"{answer.move}" {answer.text}' if answer.move else answer.text)
        ruling = Ruling(verdict, review.source, review.rating, reason)
        self._position = self.graph.record(self._position, aim.text, ruling, turn)
        if verdict == "NoGo" and self._settings.graph_memory_mode == "inline":
            self.conversation.append(Line("narrator", inline_note(RuledOut(aim.text, reason))))

    def _next_aim(self, finished: Aim, review: Review, row: TurnRow) -> Aim | None:
        aim = self._follow_route(row)
        if aim is None and is_new(review.next_aim, finished) and not self._is_refuted(review.next_aim):
            aim = Aim(review.next_aim, "carried", review.suggestion)
        if aim is not None:
            self._aim_source = aim.chosen_by
        return aim

    def _is_refuted(self, proposal: str) -> bool:
        if self._settings.graph_memory_mode == "none":
            return False
        matches = self._session.nearest(proposal, [each.aim for each in self.graph.ruled_out()])
        return any(match.similarity >= _SAME_AIM for match in matches)
