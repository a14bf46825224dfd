"""The goal-graph agent as a study's subject."""

from dataclasses import fields

from goalgraph.agent.ceilings import most_calls, most_carried
from goalgraph.agent.games import Game, start_game
from goalgraph.agent.graph.graphml import to_graphml
from goalgraph.agent.graph.pictures.svg import to_svg
from goalgraph.agent.memory.facts.history import facts_at, facts_graphml
from goalgraph.agent.preflight import complete
from goalgraph.agent.records.outcomes import OUTCOMES, measure
from goalgraph.agent.records.rows import TurnRow
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.tasks.scored import Score, Scored
from goalgraph.agent.traces import traces
from goalgraph.session import Json, Session, as_dict, declaration_of, declare

# A picture of every session's graph is worth keeping only while it is small.
_MAX_NODES_DRAWN = 200


@declare(
    settings=AgentSettings,
    complete=complete,
    traces=traces,
    most_calls=most_calls,
    most_carried=most_carried,
    outcomes=OUTCOMES,
    columns=[field.name for field in fields(TurnRow)],
)
def play(session: Session) -> Json:
    """Play one game or chat as the goal-graph agent, and record a row a turn.

    Args:
        session: Its settings are those of docs/settings.md.

    Returns:
        The session's outcomes, as docs/columns.md lists them.
    """
    settings: AgentSettings = declaration_of(play).read(as_dict(session.config))
    game = start_game(session, settings)
    for player in game.players:
        if player.inherited_nodes:  # with the rows' graph_writes, it gives the graph at any turn
            session.attach(player.character.file_name(".start.graphml"), to_graphml(player.graph))
    rows = []
    for turn in range(1, settings.max_turns + 1):
        rows.append(game.take_turn(turn))
        session.record(**vars(rows[-1]))
        if game.over or (game.solved and settings.stop_on_solve):
            break
    _attach_artifacts(session, game, rows)
    task = game.players[0].character.task
    return {
        "solved": game.solved,
        **measure(rows),
        "inherited_nodes": sum(player.inherited_nodes for player in game.players),
        "graph_carried": any(player.graph_carried for player in game.players),
        **vars(task.score() if isinstance(task, Scored) else Score()),
        "stop_reason": _stop_reason(game, settings),
    }


def _stop_reason(game: Game, settings: AgentSettings) -> str:
    if game.solved and (game.over or settings.stop_on_solve):
        return "solved"
    return "game_over" if game.over else "out_of_turns"


def _attach_artifacts(session: Session, game: Game, rows: list[TurnRow]) -> None:
    session.attach("conversation.txt", "".join(f"{line.speaker}: {line.text}\n" for line in game.conversation))
    for player in game.players:
        session.attach(player.character.file_name(".graphml"), to_graphml(player.graph))
        if 1 < len(player.graph.network) <= _MAX_NODES_DRAWN:
            session.attach(player.character.file_name(".svg"), to_svg(player.graph))
        if player.observer:
            session.attach(player.character.file_name(".json", "memory"), player.observer.state().memory)
            own = (vars(row) | {"turn": turn} for turn, row in enumerate(rows, 1) if row.agent == player.character.name)
            if facts := facts_at(own):
                session.attach(player.character.file_name(".graphml", "facts"), facts_graphml(facts))
