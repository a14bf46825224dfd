"""One agent: recalls, takes an aim, speaks, and learns from what came of it."""

from dataclasses import replace

from goalgraph.agent import prompting, replies
from goalgraph.agent.character import Character
from goalgraph.agent.conversation import NOTE, Window, last_lines
from goalgraph.agent.donor import starting_graph
from goalgraph.agent.rows import TurnRow
from goalgraph.agent.scaffold import Scaffold
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.state import GraphState, PlayerState
from goalgraph.memory.ruled_out import full_list, inline_note, recall_nearest
from goalgraph.session import Session
from goalgraph.tasks.task import Answer, Line, Play


class Player:
    """`conversation` is what this agent has heard, with its own notes among it.

    It carries on from `saved`. What the settings now switch off stays out of its prompts, and is kept for later.
    """

    def __init__(
        self, session: Session, settings: AgentSettings, character: Character, game: str, saved: PlayerState | None
    ) -> None:
        self.character = character
        self.conversation: list[Line] = []
        if saved and settings.aim_system:
            self.graph, self.graph_carried = saved.graph.restored(), False
        else:
            self.graph, self.graph_carried = starting_graph(session, settings, character.file_name(".graphml"), game)
        self.graph.network.graph["game"] = game
        self.inherited_nodes = len(self.graph.network) - 1
        self._session = session
        self._settings = settings
        self._saved = saved = saved or PlayerState()
        self._scaffold = (
            Scaffold(session, settings, character, self.graph, saved.scaffold) if settings.aim_system else None
        )
        self._keeps_notes = settings.reads_graph and settings.aim_fork_mode == "scratchpad"
        self._notes = saved.notes[: settings.graph_recall_chars] if self._keeps_notes else ""
        self._makes_asides = settings.aim_system and settings.graph_memory_mode == "inline"

    def catch_up(self, conversation: list[Line]) -> None:
        """Hear what has been said so far, with the saved asides in their places."""
        self.conversation = list(conversation)
        for lines_before, text in reversed(self._saved.asides if self._makes_asides else []):
            self.conversation.insert(lines_before, Line(NOTE, text))

    def state(self) -> PlayerState:
        state = self._saved.model_copy()
        if self._scaffold:
            state.graph, state.scaffold = GraphState.of(self.graph), self._scaffold.state()
        if self._makes_asides:
            asides = [(index, line.text) for index, line in enumerate(self.conversation) if line.speaker == NOTE]
            state.asides = [(index - earlier, text) for earlier, (index, text) in enumerate(asides)]
        if self._keeps_notes:
            state.notes = self._notes
        return state

    def speak(self, row: TurnRow) -> Play:
        recall = self._recall(row)
        if self._scaffold:
            self._scaffold.take_aim(self._coach_window(), recall, self._notes, row)
        aim = self._scaffold.aim if self._scaffold else None
        if aim and not self._settings.judge_suggestions:
            aim = replace(aim, suggestion="")
        window = last_lines(self.conversation, self.character.window)
        briefing = prompting.Briefing(aim, recall, self._notes if self._keeps_notes else None)
        draft = self._draft(window, briefing)
        task = self.character.task
        if self._settings.move_guard and task and (refutation := task.refutation_of(draft.play.message)):
            row.move_guard_fired = True
            draft = self._draft(window, replace(briefing, refutation=refutation))
        if self._keeps_notes and draft.notes:
            self._notes = draft.notes[: self._settings.graph_recall_chars]
        row.note_prompt(window, briefing)
        row.actor_usable = draft.usable
        row.message, row.notes = draft.play.message, self._notes if self._keeps_notes else None
        row.stated_rule = draft.play.claim if self.character.claim_help else row.notes
        return draft.play

    def reflect(self, play: Play, answer: Answer | None, turn: int, row: TurnRow) -> None:
        """Called once the conversation holds this turn, and the keeper's answer if there is a keeper."""
        task = self.character.task
        check = task.check_claim(play.claim) if task and play.claim else None
        if check is not None:
            row.rule_refuted, row.holdout_accuracy = check.contradiction is not None, check.holdout_accuracy
        if self._scaffold is None:
            return
        refuted = []
        if play.claim and check and check.contradiction:
            refuted.append(self._scaffold.refute_claim(play.claim, check.contradiction, turn))
        refuted.append(self._scaffold.review(self._coach_window(), answer, turn, row))
        self._scaffold.note_state(row)
        if self._makes_asides:
            self.conversation += [Line(NOTE, inline_note(each)) for each in refuted if each]

    def _coach_window(self) -> Window:
        """The judge and the planner have the session's window, whatever this agent's own is."""
        return last_lines(self.conversation, self._settings.context_window)

    def _recall(self, row: TurnRow) -> str:
        """One block a turn, which the fork, the planner and the actor all read."""
        settings = self._settings
        if settings.graph_memory_mode == "description":
            return full_list(self.graph.ruled_out())
        if settings.graph_memory_mode != "graph":
            return ""
        aim = self._scaffold.aim if self._scaffold else None
        own = (line.text for line in reversed(self.conversation) if line.speaker == self.character.name)
        query = aim.text if aim else next(own, "") or self.character.goal
        ruled_out, k, budget = self.graph.ruled_out(), settings.graph_recall_k, settings.graph_recall_chars
        recall = recall_nearest(ruled_out, query, self._session.nearest, k, budget)
        shown = recall.count("\n- ")
        row.recall_left_out, row.recall_cut = (
            len(ruled_out) - shown,
            shown < min(k, len(ruled_out)) or len(recall) == budget,
        )
        return recall

    def _draft(self, window: Window, briefing: prompting.Briefing) -> replies.Draft:
        character = self.character
        with_rule, notes_limit = bool(character.claim_help), self._settings.graph_recall_chars * self._keeps_notes
        schema = replies.actor_schema(character.form, with_rule=with_rule, longest_notes=notes_limit)
        reply = self._session.ask(character.role, prompting.actor_messages(character, window, briefing), schema=schema)
        return replies.read_draft(reply.text, character.form, with_rule=with_rule)
