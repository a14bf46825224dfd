"""A workflow with a lead, from before a lead could amend one."""

from goalgraph import Study
from goalgraph.workflow import play_workflow

study = Study(
    subject=play_workflow,
    arms={"only": {"workflow": "flow.grooph.json", "answers": {"gate": "approve"}}},
    replicates=2,
)
