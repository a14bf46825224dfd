"""How CPU, memory and bytes grow with sessions, turns and a chain's length: `python benchmarks/scale.py [CASE ...]`.

Each figure is of a whole command in an empty folder, against a loopback server. It needs Linux.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

STUDY = '''"""A load test, not an experiment."""
from goalgraph import Fisher, MannWhitney, Study


def play(session):
    messages = [{{"role": "system", "content": session.config.prompt}}]
    session.inherit("note")
    for turn in range({turns}):
        messages.append({{"role": "user", "content": f"Turn {{turn}} of item {{session.item}}. Go on."}})
        reply = session.ask("actor", messages)
        messages.append(reply.message)
        session.record(length=len(reply.text))
    return {{"solved": session.rng.random() < 0.5, "score": session.rng.random()}}


study = Study(
    subject=play,
    arms={{"brief": {{"prompt": "Be brief."}}, "kind": {{"prompt": "Be kind."}}}},
    items=range({items}),
    chain={chain},
    hypotheses=[Fisher("solved", higher="brief", lower="kind"), MannWhitney("score", higher="brief", lower="kind")],
)
'''
# Each case is run at a tenth of its size too.
CASES = {
    "sessions": lambda share: {"items": int(50_000 * share), "turns": 1, "chain": False, "words": 20},
    "turns": lambda share: {"items": 1, "turns": int(300 * share), "chain": False, "words": 200},
    "chain": lambda share: {"items": int(10_000 * share), "turns": 1, "chain": True, "words": 20},
}


def measure(folder: Path, *words: str) -> str:
    """With MLflow's writer, which is waited for, and whose memory is added to the command's."""
    started, writers, peak = time.monotonic(), dict[psutil.Process, float](), 0
    command = [sys.executable, "-m", "goalgraph", *words]
    with (folder / "output.txt").open("wb") as output:
        process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=output)
        ended = seconds = None
        while ended is None or any(map(_is_alive, writers)):
            try:
                writers |= {each: writers.get(each, 0) for each in ([] if ended else process.children())}
                alive = list(filter(_is_alive, writers))
                writers |= {each: sum(each.cpu_times()[:2]) for each in alive}
                peak = max(peak, sum(each.memory_info().rss for each in alive + [process] * (ended is None)))
            except psutil.NoSuchProcess:
                pass
            if ended is None and (result := os.wait4(process.pid, os.WNOHANG))[0]:
                ended, seconds, process.returncode = result, time.monotonic() - started, 0
            time.sleep(0.05)
    if ended[1]:
        sys.exit(f"{words} failed:\n{(folder / 'output.txt').read_text()[-2000:]}")
    own, theirs = sum(ended[2][:2]), sum(writers.values())
    return f"{own + theirs:7.1f} s of CPU ({theirs:.1f} MLflow's), {seconds:6.1f} s, {peak / 1e6:5.0f} MB"


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def megabytes(folder: Path, pattern: str) -> str:
    files = [path.stat() for path in folder.glob(pattern) if path.is_file()]
    size, on_disk = sum(each.st_size for each in files), sum(each.st_blocks * 512 for each in files)
    return f"{size / 1e6:.2f} MB ({on_disk / 1e6:.0f} on disk, {len(files):,} files)"


def run_case(name: str, share: float) -> None:
    case = CASES[name](share)
    serve = [sys.executable, str(Path(__file__).parent / "speed" / "server.py"), "0", str(case["words"])]
    with (
        TemporaryDirectory() as scratch,
        subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
    ):
        assert server.stdout is not None
        folder, address = Path(scratch), f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        (folder / "load.py").write_text(STUDY.format(**case))
        print(f"\n{name}: {case}")
        print(
            "  run   ",
            measure(folder, "run", "load", "actor.model=openai/bench", f"actor.api_base={address}"),
            flush=True,
        )
        for command in ("report", "export", "verify"):
            print(f"  {command}", measure(folder, command, "load"), flush=True)
        for what, pattern in (("journals", "**/sessions/*"), ("report", "studies/**/report.html"), ("store", "**/*")):
            print(f"  {what}: {megabytes(folder / 'mlruns', pattern)}")
        server.communicate()


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        for share in (0.1, 1):
            run_case(name, share)
