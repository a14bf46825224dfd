"""The goal-graph agent as a study's subject."""

from dataclasses import fields

from goalgraph.agent.outcomes import OUTCOMES, measure
from goalgraph.agent.player import Player
from goalgraph.agent.rows import TurnRow
from goalgraph.agent.settings import AgentSettings
from goalgraph.graph.graphml import to_graphml
from goalgraph.session import Json, Session, declare
from goalgraph.tasks.constraints import Constraints
from goalgraph.tasks.task import Setup


@declare(settings=AgentSettings, outcomes=OUTCOMES, columns=[field.name for field in fields(TurnRow)])
def play(session: Session) -> Json:
    settings = AgentSettings.model_validate(session.config, from_attributes=True)
    task = Constraints(Setup(settings.keeper_rule, session.block_rng))
    player = Player(session, settings, task)
    rows = []
    for turn in range(1, settings.max_turns + 1):
        rows.append(player.take_turn(turn))
        session.record(**vars(rows[-1]))
        if player.solved and settings.stop_on_solve:
            break
    session.attach("conversation.txt", "".join(f"{line.speaker}: {line.text}\n" for line in player.conversation))
    session.attach("graph.graphml", to_graphml(player.graph))
    return {"solved": player.solved, **measure(rows)}
