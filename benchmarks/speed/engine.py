"""The embedded engine against plain `transformers` on the demo: `python engine.py [EVERY]`.

The demo is run whole. Then `generate`, in float32 and one call at a time, writes as many tokens for the same prompts.
That takes ten minutes for them all, so by default it does every fifth call, and its time is scaled up by tokens.
"""

import math
import subprocess
import sys
import time
from pathlib import Path
from pydoc_data.topics import topics
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from goalgraph.models.embeddings import load_cached_first
from goalgraph.models.local.int8 import quantize_linears
from goalgraph.runtime.journal import read_journal
from goalgraph.session import Json

NAME = "HuggingFaceTB/SmolLM2-360M-Instruct"


def run_demo() -> list[Json]:
    with TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "goalgraph", "run", "demo"], cwd=folder, check=True, stderr=subprocess.DEVNULL
        )
        journals = sorted(Path(folder).glob("mlruns/studies/demo/main/sessions/*.jsonl"))
        return [entry for path in journals for entry in read_journal(path)]


def plain_seconds(model: Any, tokenizer: Any, calls: list[Json], every: int) -> float:
    """Reading and writing are timed apart, and each is scaled by its own tokens."""
    reading = writing = 0.0
    for call in calls[::every]:
        prompt = tokenizer.apply_chat_template(
            call["asked"]["messages"], add_generation_prompt=True, return_tensors="pt"
        )
        clock, count = _Clock(), max(2, call["reply"]["output_tokens"])
        model.generate(**prompt, do_sample=True, min_new_tokens=count, max_new_tokens=count, streamer=clock)
        reading += clock.times[1] - clock.times[0]
        writing += clock.times[-1] - clock.times[1]

    def scale(tokens: str) -> float:
        return float(
            sum(each["reply"][tokens] for each in calls) / sum(each["reply"][tokens] for each in calls[::every])
        )

    return reading * scale("input_tokens") + writing * scale("output_tokens")


class _Clock:
    """A streamer, which `generate` tells of the prompt and then of each token."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def put(self, tokens: object) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        pass


@torch.inference_mode()
def perplexity(model: Any, tokenizer: Any) -> float:
    """On English that every Python ships: the first 512 tokens of six topics of its own help."""
    names = ("assignment", "calls", "exceptions", "import", "naming", "objects")
    texts = [" ".join(topics[name].split()) for name in names]
    batches = [tokenizer(text, return_tensors="pt").input_ids[:, :512] for text in texts]
    return math.exp(sum(float(model(each, labels=each).loss) for each in batches) / len(batches))


def main(every: str = "5") -> None:
    entries = run_demo()
    turns = sum(entry["kind"] == "row" for entry in entries)
    ours = max(entry["time"] for entry in entries) - min(entry["time"] for entry in entries)
    model = load_cached_first(AutoModelForCausalLM.from_pretrained, NAME, dtype=torch.float32)
    tokenizer = load_cached_first(AutoTokenizer.from_pretrained, NAME)
    plain = plain_seconds(model, tokenizer, [entry for entry in entries if entry["kind"] == "call"], int(every))
    print(f"engine: {turns / ours:.3f} turns a second; plain transformers: {turns / plain:.3f}; {plain / ours:.1f} x")
    exact = perplexity(model, tokenizer)
    if not quantize_linears(model):
        sys.exit("This CPU has no 8-bit kernels, so the engine ran in float32.")
    rounded = perplexity(model, tokenizer)
    print(f"perplexity: float32 {exact:.2f}, 8 bits {rounded:.2f}; {rounded / exact - 1:+.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
