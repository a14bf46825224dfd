"""The planner that revises an ordered list of subgoals before every choice of the actor's."""

from goalgraph.agent import prompting, replies
from goalgraph.agent.character import Character
from goalgraph.agent.conversation import Window
from goalgraph.agent.records.rows import TurnRow
from goalgraph.session import Session


class SubgoalPlanner:
    def __init__(self, session: Session, character: Character, saved: list[str]) -> None:
        self.subgoals = list(saved)
        self._session = session
        self._character = character

    def revise(self, window: Window, known: str, row: TurnRow) -> None:
        """`known` is what memory and the map offer. An unusable reply leaves the plan as it was."""
        messages = prompting.subgoal_messages(self._character, window, known, self.subgoals)
        revised = replies.read_subgoals(self._session.ask("judge", messages, schema=replies.subgoal_schema()).text)
        self.subgoals = revised or self.subgoals
        row.subgoals, row.subgoals_usable = "\n".join(self.subgoals), bool(revised)
