"""Two workflows as the arms of a study file. It holds both documents, so it runs from any folder, on any machine."""

from collections.abc import Mapping
from string import Template

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.naming import Ids

# Of the user's text, only ids go into the prose. The rest appears as Python literals.
_FILE = Template('''"""Does $higher do better than $lower?

Written from two saved workflows. This text is the pre-registration, so make it your own before `goalgraph run`.

Existing data: any runs of the two workflows in the app.

Conditions: each arm is one workflow, as it stands below. Every session starts in an empty folder.

Hypothesis: more sessions $meaning with $higher than with $lower ($outcome, Fisher).

Exclusions: none. Sample size: 20 sessions an arm; `goalgraph plan` says what that can detect.
"""

from goalgraph import Fisher, Study
from goalgraph.workflow import play_workflow

FIRST = r"""$first"""

SECOND = r"""$second"""

study = Study(
    subject=play_workflow,
    base=$base,
    arms={
        "$higher": {"workflow": FIRST, "answers": $first_answers},
        "$lower": {"workflow": SECOND, "answers": $second_answers},
    },
    # To start sessions with files: items=[{"files": {"TASK.md": "..."}}, ...]
    replicates=20,
    seed=1,
    hypotheses=[Fisher("$outcome", higher="$higher", lower="$lower")],
)
''')


def study_text(
    documents: tuple[Document, Document],
    answers: tuple[Mapping[str, str], Mapping[str, str]],
    final_check: str,
    *,
    allow_commands: bool,
) -> str:
    """Write a study file.

    Args:
        documents: The first is the one that is expected to do better.
        answers: For each document, the answer to each of its questions, by the id of what asks.
        final_check: A command that says whether a session solved its task, or "" to go by the workflows' own word.
        allow_commands: Whether the user has agreed to the documents' commands and the final check.

    Returns:
        The file's Python.
    """
    first, second = (canonical_text(each, layout=False) for each in documents)
    if first == second:
        raise BadInputError("The two workflows are the same, so there is nothing to compare. Choose or save another.")
    names = Ids()
    higher, lower = (names.claim(each.id[:40]) for each in documents)
    base = {"allow_commands": allow_commands, "final_check": final_check}
    return _FILE.substitute(
        higher=higher,
        lower=lower,
        meaning="pass the final check" if final_check else "end in success",
        outcome="solved" if final_check else "success",
        first=_literal(first),
        second=_literal(second),
        first_answers=repr(dict(answers[0])),
        second_answers=repr(dict(answers[1])),
        base=repr({name: value for name, value in base.items() if value}),
    )


def _literal(text: str) -> str:
    """JSON escapes each quote within a string, so three never meet. `${` is kept from being read as a setting."""
    return text.replace("${", "$\\u007b")
