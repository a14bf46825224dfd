"""One agent: recalls, takes an aim, speaks, and learns from what came of it."""

from dataclasses import replace

from goalgraph.agent import prompts, replies
from goalgraph.agent.aids.navigator import Navigator
from goalgraph.agent.aids.observer import Observer
from goalgraph.agent.aims.donor import starting_graph
from goalgraph.agent.aims.scaffold import Scaffold
from goalgraph.agent.aims.verdict import Aim
from goalgraph.agent.answer import answer_in
from goalgraph.agent.character import Character
from goalgraph.agent.conversation import NOTE, Window, asides_in, last_lines, with_asides
from goalgraph.agent.memory.registry import find_memory
from goalgraph.agent.memory.ruled_out import full_list, inline_note, recall_nearest
from goalgraph.agent.records.rows import TurnRow
from goalgraph.agent.records.state import GraphState, PlayerState
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.tasks.scored import World
from goalgraph.agent.tasks.task import Answer, Line, Play
from goalgraph.session import Session


class SubgoalPlanner:
    """Revises an ordered list of subgoals before every choice of the actor's."""

    def __init__(self, session: Session, character: Character, saved: list[str]) -> None:
        self.subgoals = list(saved)
        self._session = session
        self._character = character

    def revise(self, window: Window, known: str, row: TurnRow) -> None:
        """`known` is what memory and the map offer. An unusable reply leaves the plan as it was."""
        messages = prompts.subgoal_messages(self._character, window, known, self.subgoals)
        reply = self._session.ask("judge", messages, schema=replies.subgoal_schema())
        revised = replies.read_subgoals(answer_in(reply))
        self.subgoals = revised or self.subgoals
        row.subgoals, row.subgoals_usable = "\n".join(self.subgoals), bool(revised)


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
        self.inherited_proofs = self.graph.inherited_proofs()
        self._session = session
        self._settings = settings
        self._saved = saved = saved or PlayerState()
        self._scaffold = (
            Scaffold(session, settings, character, self.graph, saved.scaffold) if settings.aim_system else None
        )
        self._keeps_notes = settings.reads_graph and settings.aim_fork_mode == "scratchpad"
        self._notes = saved.notes[: settings.graph_recall_chars] if self._keeps_notes else ""
        self._makes_asides = settings.aim_system and settings.graph_memory_mode == "inline"
        memory, task = find_memory(settings.observation_memory), character.task
        self.observer = Observer(session, settings, character, memory, saved.observer) if memory else None
        self.navigator = Navigator(task, settings, saved.destination) if isinstance(task, World) else None
        self._planner = SubgoalPlanner(session, character, saved.subgoals) if settings.subgoal_planner else None

    def catch_up(self, conversation: list[Line]) -> None:
        """Hear what has been said so far, with the saved asides in their places."""
        self.conversation = with_asides(conversation, self._saved.asides if self._makes_asides else [])

    def state(self) -> PlayerState:
        state = self._saved.model_copy()
        if self._scaffold:
            state.graph, state.scaffold = GraphState.of(self.graph), self._scaffold.state()
        if self._makes_asides:
            state.asides = asides_in(self.conversation)
        if self._keeps_notes:
            state.notes = self._notes
        if self.observer:
            state.observer = self.observer.state()
        if self._planner:
            state.subgoals = self._planner.subgoals
        state.destination = self.navigator.destination if self.navigator else None
        return state

    def speak(self, row: TurnRow) -> Play:
        """A move of a route under way needs no choosing, but what came of the last one is observed all the same."""
        window = last_lines(self.conversation, self.character.window)
        row.note_window(window)
        if self.observer:
            self.observer.take_in(self.conversation, row)
        move = self.navigator.carry_on(row) if self.navigator else None
        play = Play(move) if move else self._choose(window, self._brief(window, row), row)
        row.message = play.message
        return play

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
            refuted.append(self._scaffold.refute_claim(play.claim, check.contradiction, turn, row))
        if not (self.navigator and self.navigator.destination):  # a route is one choice, judged on arrival
            refuted.append(self._scaffold.review(self._coach_window(), answer, turn, row))
        self._scaffold.note_state(row)
        if self._makes_asides:
            self.conversation += [Line(NOTE, inline_note(each)) for each in refuted if each]

    @property
    def _aim(self) -> Aim | None:
        return self._scaffold.aim if self._scaffold else None

    def _brief(self, window: Window, row: TurnRow) -> prompts.Briefing:
        """Recall, then plan. The fork, both planners and the actor all read the same recall."""
        recall = self._recall(row)
        remembered = self.observer.recall(window, self._plan_in_hand()) if self.observer else ""
        hint = self.navigator.hint() if self.navigator else ""
        known = "\n".join(filter(None, [recall, remembered, hint]))
        if self._scaffold:
            self._scaffold.take_aim(self._coach_window(), known, self._notes, row)
        if self._planner:
            self._planner.revise(self._coach_window(), known, row)
        aim = self._aim
        return prompts.Briefing(
            aim=replace(aim, suggestion="") if aim and not self._settings.judge_suggestions else aim,
            recall=recall,
            notes=self._notes if self._keeps_notes else None,
            remembered=remembered,
            exit_hint=hint,
            subgoals=self._planner.subgoals if self._planner else (),
            commands=self.navigator.commands() if self.navigator else (),
        )

    def _choose(self, window: Window, briefing: prompts.Briefing, row: TurnRow) -> Play:
        draft = self._draft(window, briefing)
        task = self.character.task
        if self._settings.move_guard and task and (refutation := task.refutation_of(draft.play.message)):
            row.move_guard_fired = True
            draft = self._draft(window, replace(briefing, refutation=refutation))
        if self._keeps_notes and draft.notes:
            self._notes = draft.notes[: self._settings.graph_recall_chars]
        row.note_prompt(window, briefing)
        row.actor_usable, row.reason = draft.usable, draft.reason if self.character.longest_reason else None
        row.notes = self._notes if self._keeps_notes else None
        row.stated_rule = draft.play.claim if self.character.states_rules else row.notes
        return Play(self.navigator.move_for(draft.play.message, row)) if self.navigator else draft.play

    def _plan_in_hand(self) -> str:
        aims = [self._aim.text] if self._aim else []
        return " ".join([*aims, *(self._planner.subgoals if self._planner else ())])

    def _coach_window(self) -> Window:
        """The judge and the planner have the session's window, whatever this agent's own is."""
        return last_lines(self.conversation, self._settings.context_window)

    def _recall(self, row: TurnRow) -> str:
        settings = self._settings
        if settings.graph_memory_mode == "description":
            return full_list(self.graph.ruled_out())
        if settings.graph_memory_mode != "graph":
            return ""
        own = (line.text for line in reversed(self.conversation) if line.speaker == self.character.name)
        query = self._aim.text if self._aim else next(own, "") or self.character.goal
        k, budget = settings.graph_recall_k, settings.graph_recall_chars
        recall = recall_nearest(self.graph.ruled_out(), query, self._session.nearest, k, budget)
        row.recall_left_out, row.recall_cut = recall.left_out, recall.cut
        return recall.text

    def _draft(self, window: Window, briefing: prompts.Briefing) -> replies.Draft:
        character = self.character
        schema = replies.actor_schema(
            character.form,
            with_rule=character.states_rules,
            longest_notes=self._settings.graph_recall_chars if self._keeps_notes else 0,
            longest_reason=character.longest_reason,
            commands=briefing.commands,
        )
        reply = self._session.ask(character.role, prompts.actor_messages(character, window, briefing), schema=schema)
        return replies.read_draft(answer_in(reply), character.form, with_rule=character.states_rules)
