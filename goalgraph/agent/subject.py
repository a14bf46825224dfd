"""The goal-graph agent as a study's subject."""

from dataclasses import fields

from goalgraph.agent.games import Game, start_game
from goalgraph.agent.outcomes import OUTCOMES, measure
from goalgraph.agent.preflight import complete
from goalgraph.agent.rows import TurnRow
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.spending import most_calls
from goalgraph.agent.traces import traces
from goalgraph.graph.drawing import to_svg
from goalgraph.graph.graphml import to_graphml
from goalgraph.session import Json, Session, as_dict, declaration_of, declare

# A picture of every session's graph is worth keeping only while it is small.
_MOST_NODES_DRAWN = 200


@declare(
    settings=AgentSettings,
    complete=complete,
    traces=traces,
    most_calls=most_calls,
    outcomes=OUTCOMES,
    columns=[field.name for field in fields(TurnRow)],
)
def play(session: Session) -> Json:
    settings: AgentSettings = declaration_of(play).read(as_dict(session.config))
    game = start_game(session, settings)
    rows = []
    for turn in range(1, settings.max_turns + 1):
        rows.append(game.take_turn(turn))
        session.record(**vars(rows[-1]))
        if game.over or (game.solved and settings.stop_on_solve):
            break
    _attach_artifacts(session, game)
    inherited = sum(player.inherited_nodes for player in game.players)
    carried = any(player.graph_carried for player in game.players)
    return {"solved": game.solved, **measure(rows), "inherited_nodes": inherited, "graph_carried": carried}


def _attach_artifacts(session: Session, game: Game) -> None:
    session.attach("conversation.txt", "".join(f"{line.speaker}: {line.text}\n" for line in game.conversation))
    for player in game.players:
        session.attach(player.character.file_name(".graphml"), to_graphml(player.graph))
        if 1 < len(player.graph.network) <= _MOST_NODES_DRAWN:
            session.attach(player.character.file_name(".svg"), to_svg(player.graph))
