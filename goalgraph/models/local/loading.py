"""Loads a chat model onto the best device that torch finds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import cached_file

from goalgraph._util.paths import path_sha256, portable_name
from goalgraph.errors import BadInputError
from goalgraph.models.embeddings import load_cached_first
from goalgraph.models.local.int8 import quantize_linears
from goalgraph.models.local.packed import Chunk, PrefixCache, read_chunks, use_packed_attention

_USE_A_SERVER = "Serve it with vLLM, llama.cpp or Ollama, and name it as openai/NAME with an api_base."


@dataclass(frozen=True)
class LoadedModel:
    """`label` names the weights' revision, the device and the precision, for the record."""

    model: Any
    tokenizer: Any
    label: str
    end_tokens: list[int]
    context_length: int


def load_model(name: str, *, quantize: bool, use_gpu: bool | None = None) -> LoadedModel:
    accelerator = None if use_gpu is False else torch.accelerator.current_accelerator(check_available=True)
    if use_gpu and accelerator is None:
        raise BadInputError(f"use_gpu is on for local/{name}, but torch finds no GPU.")
    device = accelerator or torch.device("cpu")
    dtype = torch.float32 if device.type == "cpu" else "auto"
    try:
        model = load_cached_first(AutoModelForCausalLM.from_pretrained, name, dtype=dtype)
        tokenizer = load_cached_first(AutoTokenizer.from_pretrained, name)
    except (OSError, ValueError) as error:
        raise BadInputError(
            f"Cannot load local/{name}. It must be a folder or a model on the Hugging Face hub, "
            f"and its first use needs the network.\n{str(error).splitlines()[0]}"
        ) from None
    if not tokenizer.chat_template:
        raise BadInputError(f"local/{name} has no chat template. Use an instruction-tuned model.")
    model = model.to(device).eval()
    _switch_to_packed(model, name)
    in_int8 = quantize and device.type == "cpu" and quantize_linears(model)
    precision = "int8" if in_int8 else str(model.dtype).removeprefix("torch.")
    ends = model.generation_config.eos_token_id
    return LoadedModel(
        model=model,
        tokenizer=tokenizer,
        label=f"{_shown(name)}{_revision(name)} ({device.type}, {precision})",
        end_tokens=sorted({tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}),
        context_length=getattr(model.config.get_text_config(), "max_position_embeddings", 2048),
    )


def _shown(name: str) -> str:
    return portable_name(name, path_sha256(Path(name))) if Path(name).is_absolute() else name


def _revision(name: str) -> str:
    """The hub keeps each revision's files in a folder named by its commit. A user's own folder has none."""
    folder = Path(cached_file(name, "config.json", local_files_only=True)).parent
    return f"@{folder.name[:7]}" if folder.parent.name == "snapshots" else ""


@torch.inference_mode()
def _switch_to_packed(model: Any, name: str) -> None:
    """Refuse an architecture that packing would silently get wrong, such as one with recurrent layers."""
    tokens = list(range(100, 112))
    expected = model(torch.tensor([tokens], device=model.device)).logits[0, -1].float().cpu().softmax(-1)
    try:
        use_packed_attention(model)
        cache = PrefixCache()
        read_chunks(model, [Chunk(cache, tokens[:-1])])
        logits = read_chunks(model, [Chunk(PrefixCache(), tokens[::-1]), Chunk(cache, tokens[-1:])])
        difference = float((logits[1].softmax(-1) - expected).abs().sum())
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
        difference = float("inf")
    if not difference <= (1e-3 if model.dtype == torch.float32 else 0.2):
        raise BadInputError(f"The embedded engine cannot run the architecture of {name}. {_USE_A_SERVER}")
