"""goalgraph.run in a real Jupyter kernel."""

import base64
import json
import re
import sys
import textwrap
import threading
from pathlib import Path

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

from support.lab import wait_until
from support.server import seeded_reply

KEY = "sk-canary-0123456789"
HELPERS = 'TONE = "calm"\n\ndef tone():\n    return TONE\n\ndef unused():\n    return 1\n'
CELLS = [
    "import argparse, asyncio, functools, os, string\nfrom dataclasses import dataclass\nimport goalgraph, helpers",
    'PREFIX = "Answer:"\nSTOPS = {"x", "y", "z"}\nLIMITS = {"words": [3, 4]}\nasked = []\ncount = 0',
    'template = string.Template("$prefix $word")\nKEY = os.environ["MY_KEY"]\nheaders = dict(api_key="sk-canary-1")',
    """
    %%time
    class Parser(argparse.ArgumentParser): ...

    def shorten(text):
        return text[:9]

    parser = Parser(prog="p")
    """,
    'parser.add_argument("--word", type=shorten)\nparser.set_defaults(word="none")',
    """
    @dataclass
    class Grader:
        weight: int = 1
        graded: int = 0

        def grade(self, text):
            self.graded += 1
            return self.weight * len(text)

    grader = Grader(weight=2)
    """,
    """
    @functools.cache
    def prompt(word, end="?"):
        return template.substitute(prefix=PREFIX, word=word) + end

    def scaled(by):
        return lambda value: by * value

    double, other = scaled(2), (lambda: "other")

    def shout():
        return "LOUD"
    """,
    """
    async def play(session):
        global count
        count += 1
        from late import SUFFIX
        word = session.config.word
        api_key = "sk-canary-2"
        asked.append((parser.format_usage(), word, STOPS, LIMITS, KEY, headers, globals()["shout"]()))
        reply = await session.ask_async("actor", [{"role": "user", "content": prompt(word) + helpers.tone() + SUFFIX}])
        return {"score": double(grader.grade(reply.text))}
    """,
    """
    study = goalgraph.Study(
        plan="Is <script>alert(1)</script> worth $5 or $6?",
        subject=play,
        arms={"<b>a": {"word": "A"}, "b": {"word": "B"}},
        replicates=3,
        hypotheses=[goalgraph.MannWhitney("score", higher="<b>a", lower="b")],
    )
    """,
]


class Notebook:
    def __init__(self, folder):
        self.manager = KernelManager(transport="ipc", ip=str(folder / "k"), connection_file=str(folder / "k.json"))
        self.manager._kernel_spec = KernelSpec(argv=[sys.executable, "-m", "ipykernel", "-f", "{connection_file}"])
        self.manager.start_kernel()
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run(self, cell):
        """Its value in each format, or its error."""
        shown = {}

        def show(message):
            shown.update(message["content"]["data"] if message["msg_type"] == "execute_result" else {})

        reply = self.client.execute_interactive(
            textwrap.dedent(cell).strip(), output_hook=show, timeout=120, stop_on_error=False
        )["content"]
        return shown if reply["status"] == "ok" else {"error": f"{reply['ename']}: {reply['evalue']}"}

    def run_all(self, cells=CELLS):
        assert [error for cell in cells if (error := self.run(cell).get("error"))] == []


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("k")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"MY_KEY": KEY, "IPYTHONDIR": str(folder), "PYTHONHASHSEED": "1"}.items():
            patch.setenv(name, value)
        notebook = Notebook(folder)
    notebook.run("import goalgraph.results.report")  # or the first run loads it in a second process too
    yield notebook
    notebook.close()


@pytest.fixture
def notebook(kernel, lab):
    lab.write("helpers.py", HELPERS)
    lab.write("late.py", 'SUFFIX = "."\n')
    forget = "[sys.modules.pop(name, 0) for name in ('helpers', 'late')]; sys.path_importer_cache.clear()"
    kernel.run_all([f"import os, sys; os.chdir({str(lab.path)!r}); sys.dont_write_bytecode = True; {forget}", *CELLS])
    return kernel


def call(server, *words):
    return f"goalgraph.run(study, *{[*server.overrides, *words]})"


def test_the_result_shows_as_the_verdict_table_and_a_restart_changes_nothing(
    notebook, lab, server, tmp_path_factory, monkeypatch
):
    shown = notebook.run(call(server, "runner.concurrency=1"))
    page = shown["text/html"]
    assert ">inconclusive</td>" in page and "score: &lt;b&gt;a &gt; b" in page and "INCONCLUSIVE" in shown["text/plain"]
    assert "&lt;script&gt;" in page and not re.search("<script|<b>|<style", page) and "tex2jax_ignore" in page
    [plot] = re.findall(r'<img src="data:image/svg\+xml;base64,(.+?)"', page)
    assert b"&lt;b&gt;a" in base64.b64decode(plot)
    assert not [path for path in lab.path.rglob("*") if path.is_file() and b"sk-canary" in path.read_bytes()]
    assert notebook.run('"matplotlib" in sys.modules')["text/plain"] == "False"
    record = (lab.folder("play") / "registration.md").read_text()
    assert all(text in record for text in ("async def play(", "class Grader:", "PREFIX = 'Answer:'", "TONE = 'calm'"))

    monkeypatch.setenv("MY_KEY", "sk-another-key-9876")
    monkeypatch.setenv("PYTHONHASHSEED", "2")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path_factory.mktemp("i")))
    restarted = Notebook(tmp_path_factory.mktemp("k"))
    try:
        restarted.run_all(["x = 1", CELLS[0], *CELLS[3:-1], *CELLS[1:3], CELLS[-1]])
        refusal = restarted.run(call(server, "seed=1"))["error"]  # which lists every change, and is quicker than a run
    finally:
        restarted.close()
    assert "Changed:\n  seed: 0 -> 1\nIt was registered" in refusal
    assert len(server.requests) == 6


def test_an_edit_to_what_the_subject_uses_is_a_changed_plan_and_nothing_else_is(notebook, lab, server):
    notebook.run_all([call(server), call(server)])
    edits = {
        "play": ('"user"', '"system"'),
        "PREFIX": ("Answer:", "Say:"),
        "STOPS": ('"z"', '"q"'),
        "LIMITS": ("[3, 4]", "[3, 5]"),
        "template": ("$prefix $word", "$word $prefix"),
        "Grader": ("* len(text)", "+ len(text)"),
        "grader": ("weight=2", "weight=3"),
        "prompt": ('end="?"', 'end="!"'),
        "scaled.lambda_.by": ("scaled(2)", "scaled(3)"),
        "shout": ("LOUD", "LOUDER"),
        "parser": ('word="none"', 'word="any"'),
        "shorten": ("[:9]", "[:8]"),
        "asked": ("asked = []", "asked = [1]"),
    }
    for name, (old, new) in edits.items():
        notebook.run_all([cell.replace(old, new) for cell in CELLS[1:]])
        assert f"the subject's code: {name}\n" in notebook.run(call(server)).get("error", ""), name
    harmless = [("count += 1", "count+=1  # one more"), ('"other"', '"another"')]
    notebook.run_all([cell.replace(*harmless[0]).replace(*harmless[1]) for cell in CELLS[1:]])
    lab.write("helpers.py", "# A comment.\n" + HELPERS.replace("return 1", "return 2"))
    notebook.run_all(
        [
            "word = text = reply = 5",
            "template.safe_substitute()",
            "parser.format_help()",
            "def unrelated(): ...",
            call(server),
        ]
    )

    lab.write("helpers.py", HELPERS.replace("return TONE", "return TONE.upper()"))
    assert "helpers.py has changed since tone was imported" in notebook.run(call(server))["error"]
    lab.write("late.py", 'SUFFIX = "!"\n')
    notebook.run_all(["import importlib, late; importlib.reload(helpers); importlib.reload(late)"])
    assert "code: helpers.tone\n  the subject's code: late.SUFFIX\n" in notebook.run(call(server))["error"]
    assert len(server.requests) == 6


def test_a_subject_may_start_an_event_loop_of_its_own(notebook, server):
    cell = """
        def own_loop(session):
            asyncio.run(asyncio.sleep(0))
            return {"length": len(session.ask("actor", [{"role": "user", "content": "Hi"}]).text)}

        study = goalgraph.Study(plan="Does it run?", subject=own_loop, arms={"only": {}}, replicates=2)
    """
    notebook.run_all([cell])
    assert "max_calls" in notebook.run(call(server, "runner.concurrency=1", "runner.max_calls=1"))["error"]
    assert ">length</td>" in notebook.run(call(server, "runner.concurrency=1"))["text/html"]


@pytest.mark.parametrize("presses", [1, 2])
def test_the_interrupt_button_loses_neither_the_kernel_nor_a_reply(notebook, lab, server, presses):
    answer, ended = threading.Event(), []
    server.respond = lambda body: answer.wait(120) and seeded_reply(body)
    message = notebook.client.execute(call(server, "runner.concurrency=2"), stop_on_error=False)
    try:
        wait_until(lambda: len(server.requests) == 2)
        notebook.manager.interrupt_kernel()
        while "Stopping once" not in notebook.client.get_iopub_msg(timeout=60)["content"].get("text", ""):
            pass
        if presses == 2:
            notebook.manager.interrupt_kernel()
            ended.append(notebook.client.get_shell_msg(timeout=60))
            assert "running already" in notebook.run(call(server))["error"]
    finally:
        answer.set()
    reply = ended[0] if ended else notebook.client.get_shell_msg(timeout=60)
    assert (reply["parent_header"]["msg_id"], reply["content"]["ename"]) == (message, "KeyboardInterrupt")
    wait_until((lab.folder("play") / "derived.json").exists)
    assert len(lab.journalled_seeds("play")) == len(server.requests) == 2
    wait_until(lambda: "running already" not in notebook.run(call(server)).get("error", ""))
    assert json.loads(Path(lab.folder("play"), "results.json").read_text())["status"] == "complete"
    assert len(server.requests) == 6
