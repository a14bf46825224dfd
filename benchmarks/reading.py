"""From a large study's page to two transcripts that disagree, in Chromium: `python benchmarks/reading.py [FOLDER]`.

Every round starts a new server and a new browser profile, so nothing has been read before. The study is kept in FOLDER,
if one is given, and is not run again. It needs chromium on the PATH.
"""

import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Page, sync_playwright

ROUNDS = 3
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Milliseconds from the click or the key until the page is loaded and painted. Playwright's own waits would add to it.
LOADED = """async () => {
  const [visit] = performance.getEntriesByType("navigation");
  const painted = await new Promise((done) =>
    new PerformanceObserver((list) => done(list.getEntries()[0].startTime)).observe({ type: "paint", buffered: true }));
  return Math.max(visit.loadEventStart, painted);
}"""
STUDY = '''"""A load test, not an experiment."""
from random import Random

from goalgraph import Difference, Study, answer_prompt

rng = Random(0)
words = [f"word{number}" for number in range(3_000)]


def coin(session, outcomes):
    return Random(outcomes["answer"] + session.item["question"]).random() < 0.7


study = Study(
    subject=answer_prompt,
    items=[{"id": f"q{number}", "question": " ".join(rng.choices(words, k=80))} for number in range(5_000)],
    arms={"brief": {"prompt": "Be brief. {question}"}, "careful": {"prompt": "Take care. {question}"}},
    scorers={"correct": coin},
    hypotheses=[Difference("correct", higher="careful", lower="brief")],
)
'''


def steps(page: Page, url: str) -> Iterator[tuple[str, Callable[[], object], str]]:
    """Each with its name, and what the page then shows."""
    link = page.get_by_role("link", name="disagree").first
    yield "The study's page", lambda: page.goto(f"{url}/studies/load/main"), "a[href*=differ]"
    yield "Click 1: the items where the arms disagree", link.click, "#cases tbody tr"
    yield "Click 2: two transcripts", page.locator("#cases tbody th a").first.click, ".side + .side .bubble"
    yield "The next two, by the keyboard", lambda: page.keyboard.press("j"), "#place:has-text('2 of')"
    yield "Back to the grid", page.locator("#place a").first.click, "#cases tbody tr"
    page.get_by_role("searchbox").fill("WORD2718 care word31")
    yield "A search of every transcript", lambda: page.keyboard.press("Enter"), "#cases .excerpt"
    page.get_by_role("searchbox").fill("word")
    yield "A search for what all of them have", lambda: page.keyboard.press("Enter"), "#cases mark:text-is('word')"


def visit(browser: Browser, folder: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "goalgraph", "serve", "--port", "0", "model=scripted"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr or () if "http://" in line).split()[-1].rstrip("/")
            page, seconds = browser.new_page(viewport={"width": 1280, "height": 800}), {}
            page.goto(f"{url}/static/logo.svg")  # the server is up
            for name, act, shown in steps(page, url):
                act()
                page.locator(shown).first.wait_for()
                page.wait_for_load_state()
                seconds[name] = page.evaluate(LOADED) / 1000
            page.close()
            return seconds
        finally:
            server.terminate()


def main() -> None:
    with TemporaryDirectory() as temporary, sync_playwright() as playwright:
        folder = Path(sys.argv[1] if sys.argv[1:] else temporary)
        if not (folder / "mlruns/studies/load/main/results.json").exists():
            folder.mkdir(exist_ok=True)
            (folder / "load.py").write_text(STUDY)
            run = ["run", "load.py", "actor.model=scripted/random", "runner.mlflow=false"]
            subprocess.run([sys.executable, "-m", "goalgraph", *run], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        rounds = [visit(browser, folder) for _ in range(ROUNDS)]
    for name in rounds[0]:
        times = [each[name] for each in rounds]
        print(f"{name}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


if __name__ == "__main__":
    main()
