"""Does mini-swe-agent fix more bugs when it is given the failing test?

Each session's folder gets a module with one bug. The agent, run as a command, edits it, and the test gives the outcome.
We predict more fixes when the test is in the folder than when the agent has only the report. Six bugs find only a huge
effect.

WARNING: without a container, the model's shell commands and the code that it writes run as you, with your files and
your network. Give a real model this study only inside a container or a virtual machine.
"""

from goalgraph import McNemar, Study

BUGS = {  # a function's name: its body, the report, and what must hold
    "mean": ("sum(x) // len(x)", "mean() rounds down.", "mean([1, 2]) == 1.5"),
    "last": ("x[len(x)]", "last() raises IndexError.", "last([4, 5]) == 5"),
    "words": ("x.split(' ')", "words() gives empty words.", "words(' a  b') == ['a', 'b']"),
    "unique": ("list(set(x))", "unique() loses the order.", "unique([3, 1, 3, 2]) == [3, 1, 2]"),
    "is_leap": ("x % 4 == 0", "is_leap() is wrong for 1900.", "is_leap(2000) and is_leap(2024) and not is_leap(1900)"),
    "stem": ("x.rstrip('.txt')", "stem() removes too much.", "stem('text.txt') == 'text'"),
}
MINI = ["mini", "--model", "openai/actor", "--yolo", "--exit-immediately"]
ENV = {
    "MSWEA_CONFIGURED": "true",  # or it asks its first-run questions
    "MSWEA_COST_TRACKING": "ignore_errors",  # it knows no price for "actor"
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or it downloads a price list
}


def play(session):
    name = session.item
    body, report, check = BUGS[name]
    test, test_text = session.folder / "test_util.py", f"from util import {name}\n\nassert {check}\nprint('passed')\n"
    (session.folder / "util.py").write_text(f"def {name}(x):\n    return {body}\n")
    if session.config.shows_test:
        test.write_text(test_text)
        report += " `python test_util.py` must pass."

    session.run([*MINI, "--task", f"In util.py, {report}"], env=ENV)

    test.write_text(test_text)  # the agent may have changed it
    return {"fixed": session.run(["python", test.name], roles=[], timeout=30).stdout.endswith("passed\n")}


study = Study(
    subject=play,
    items=list(BUGS),
    base={"limits.calls": 15, "limits.seconds": 600},
    arms={"report": {"shows_test": False}, "test": {"shows_test": True}},
    hypotheses=[McNemar("fixed", higher="test", lower="report")],
)
