"""How soon the explorer draws a graph of 2,000 nodes, and how it answers afterwards. It needs chromium on the PATH."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from random import Random

from playwright.sync_api import FilePayload, Page, sync_playwright

from goalgraph.agent.graph.aim_graph import AimGraph, Ruling
from goalgraph.agent.graph.confidence import Verdict
from goalgraph.agent.graph.graphml import to_graphml
from goalgraph.agent.graph.names import START

NODES = 2_000
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Milliseconds from a key until the frame that it causes is drawn.
FRAMES = """async (keys) => {
  const [canvas, times] = [document.querySelector("canvas"), []];
  for (let round = 0; round < 40; round++) {
    const began = performance.now();
    canvas.dispatchEvent(new KeyboardEvent("keydown", { key: keys[round % keys.length] }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    times.push(performance.now() - began);
  }
  return times;
}"""


def grown() -> AimGraph:
    """Mostly dead ends, off routes that now and then go back to an earlier aim."""
    graph, rng, reached = AimGraph(), Random(0), [START]
    verdicts: list[Verdict] = ["Go", "Progress", "NoGo", "NoGo", "NoGo"]
    for number in range(1, NODES):
        origin = rng.choice(reached if rng.random() < 0.1 else reached[-4:])
        ruling = Ruling(rng.choice(verdicts), "judge", rng.randint(1, 7), "The judge said so.")
        position = graph.record(origin, f"Try approach {number} on the other side", ruling, number)
        if position != origin:
            reached.append(position)
    return graph


def measure(page: Page, url: str) -> None:
    file: FilePayload = {"name": "large.graphml", "mimeType": "text/xml", "buffer": to_graphml(grown()).encode()}
    graph_id = page.request.post(f"{url}/api/saved_graphs/upload", multipart={"file": file}).json()["graph_id"]
    began = time.perf_counter()
    page.goto(f"{url}/graphs?graph={graph_id}")
    page.locator(".labels span").first.wait_for()
    print(f"From opening the page to {page.locator('.count').inner_text()} drawn: {time.perf_counter() - began:.2f} s")
    report(page, "Panning, all in view", ["ArrowLeft", "ArrowRight"])
    report(page, "Zooming, all in view", ["+", "-"])
    began = time.perf_counter()
    page.get_by_role("combobox").fill("approach 1234")
    page.keyboard.press("Enter")
    page.locator(".labels .focus").wait_for()
    print(f"Finding a node and going to it: {time.perf_counter() - began:.2f} s")
    report(page, "Panning, close up", ["ArrowLeft", "ArrowRight"])


def report(page: Page, work: str, keys: list[str]) -> None:
    times = page.evaluate(FRAMES, keys)
    print(f"{work}: median {statistics.median(times):.0f} ms a frame, worst {max(times):.0f} ms")


def main() -> None:
    command = [sys.executable, "-m", "goalgraph", "serve", "--port", "0", "model=scripted"]
    with (
        tempfile.TemporaryDirectory() as folder,
        sync_playwright() as playwright,
        subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server,
    ):
        try:
            url = next(line for line in server.stderr or () if "http://" in line).split()[-1].rstrip("/")
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
            measure(browser.new_page(viewport={"width": 1280, "height": 800}), url)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
