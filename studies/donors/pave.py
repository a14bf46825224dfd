"""Writes the two donors of the study `paving`, from games that the tasks' scripted solvers win. No model takes part."""

from pathlib import Path
from random import Random

from goalgraph.agent.graph.aim_graph import AimGraph, Ruling
from goalgraph.agent.graph.graphml import to_graphml
from goalgraph.agent.graph.names import START
from goalgraph.agent.tasks.checks import play_game
from goalgraph.agent.tasks.constraints import Constraints
from goalgraph.agent.tasks.task import Setup, Task
from goalgraph.agent.tasks.troubleshoot import Troubleshoot


def pave(task: Task, first_aim: str) -> AimGraph:
    """One aim for each move, with the move as its proof. The keeper words every aim after the first."""
    graph, position, aim = AimGraph(), START, first_aim
    for turn, answer in enumerate(play_game(task, task.solve).answers, 1):
        ruling = Ruling("Go" if answer.solved else "Progress", "evidence", None, answer.text, answer.move)
        position, aim = graph.record(position, aim, ruling, turn), answer.next_aim
    return graph


if __name__ == "__main__":
    donors = {
        "constraints": pave(
            Constraints(Setup("five_constraints", Random(0))), "Write accepted sentence number 1, on a new topic."
        ),
        "troubleshoot": pave(Troubleshoot(Setup("card_expired", Random(0))), "Tell apart the 7 faults that are left."),
    }
    for name, donor in donors.items():
        Path(__file__).with_name(f"scripted_{name}.graphml").write_bytes(to_graphml(donor).encode())
