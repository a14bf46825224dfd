"""One forward pass over many sequences, each with a key-value cache of its own.

The sequences' new tokens are laid end to end in one row. The linear layers, where the time goes, see them as
one batch with no padding; attention runs on each sequence alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

_ATTENTION = "goalgraph_packed"
_GROWTH = 256  # tokens of room added to a cache at a time


class PrefixCache:
    """The keys and values of the tokens that a sequence has read so far."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self._layers: dict[int, Tensor] = {}

    def keep_prefix_of(self, prompt: Sequence[int]) -> int:
        """Forget what `prompt` does not start with, and return how many tokens are kept.

        The prompt's last token is never kept, since reading it gives the first prediction.
        """
        most = min(len(self.tokens), len(prompt) - 1)
        shared = next((index for index in range(most) if self.tokens[index] != prompt[index]), most)
        del self.tokens[shared:]
        return shared

    def extend(self, layer: int, new: Tensor) -> Tensor:
        """Append a layer's (2, heads, tokens, width) keys and values, and return all that it holds."""
        start = len(self.tokens)
        end = start + new.shape[2]
        held = self._layers.get(layer)
        if held is None or held.shape[2] < end:
            grown = new.new_empty((2, new.shape[1], end + _GROWTH, new.shape[3]))
            if held is not None:
                grown[:, :, :start] = held[:, :, :start]
            held = self._layers[layer] = grown
        held[:, :, start:end] = new
        return held[:, :, :end]


@dataclass(frozen=True)
class Chunk:
    """Tokens for one sequence to read next."""

    cache: PrefixCache
    tokens: list[int]


def use_packed_attention(model: Any) -> None:
    AttentionInterface.register(_ATTENTION, _attend)
    model.set_attn_implementation(_ATTENTION)


@torch.inference_mode()
def read_chunks(model: Any, chunks: Sequence[Chunk]) -> Tensor:
    """Read each chunk into its cache, and return the logits after each one's last token."""
    tokens = [token for chunk in chunks for token in chunk.tokens]
    positions = [len(chunk.cache.tokens) + index for chunk in chunks for index in range(len(chunk.tokens))]
    ends = list(accumulate(len(chunk.tokens) for chunk in chunks))
    output = model(
        input_ids=torch.tensor([tokens], device=model.device),
        position_ids=torch.tensor([positions], device=model.device),
        logits_to_keep=torch.tensor(ends, device=model.device) - 1,
        use_cache=False,
        chunks=chunks,
    )
    for chunk in chunks:
        chunk.cache.tokens.extend(chunk.tokens)
    logits: Tensor = output.logits[0].float().cpu()
    return logits


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    chunks: Sequence[Chunk],
    scaling: float | None = None,
    sliding_window: int | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    sizes = [len(chunk.tokens) for chunk in chunks]
    pieces = zip(chunks, torch.split(query, sizes, 2), torch.split(torch.cat([key, value]), sizes, 2), strict=True)
    outputs = []
    for chunk, queries, new in pieces:
        keys, values = chunk.cache.extend(module.layer_idx, new).chunk(2)
        mask = _visible(len(chunk.tokens), keys.shape[2], sliding_window, query.device)
        outputs.append(scaled_dot_product_attention(queries, keys, values, mask, scale=scaling, enable_gqa=True))
    return torch.cat(outputs, 2).transpose(1, 2), None


def _visible(new: int, total: int, window: int | None, device: torch.device) -> Tensor | None:
    """Which of `total` tokens each of the last `new` may attend to; None when that is all of them."""
    if new == 1 and (window is None or total <= window):
        return None
    causal = torch.ones(new, total, dtype=torch.bool, device=device).tril(total - new)
    return causal if window is None else causal.triu(total - new - window + 1)
