"""8-bit linear layers for x86 CPUs, with a scale for each token.

torch's own dynamic quantisation takes one scale from the whole batch, which would let one session's text
change another's reply. Here each row is scaled by itself, and integer sums are exact, so a row's result
does not depend on its neighbours.
"""

import warnings

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

_BLOCK = 64
_WEIGHT_LEVELS = 127


class Int8Linear(nn.Module):
    """Rotates inputs and weights alike before rounding.

    The rotation is orthogonal, so the product is unchanged, but it spreads the few huge activations of a
    language model over their block, where they would otherwise take up the whole 8-bit range.
    """

    def __init__(self, linear: nn.Linear, input_levels: int) -> None:
        super().__init__()
        self._rotation = torch.tensor(hadamard(_BLOCK) / _BLOCK**0.5, dtype=torch.float32)
        self._levels = input_levels
        self._bias = linear.bias
        self._weight = _pack(self._rotate(linear.weight.detach()))

    def forward(self, inputs: Tensor) -> Tensor:
        rotated = self._rotate(inputs)
        scale = rotated.abs().amax(-1, keepdim=True).clamp_min_(1e-12).div_(self._levels)
        outputs = _multiply(rotated.div_(scale), self._levels, self._weight).mul_(scale)
        return outputs if self._bias is None else outputs.add_(self._bias)

    def _rotate(self, values: Tensor) -> Tensor:
        return (values.reshape(-1, _BLOCK) @ self._rotation).view(values.shape)


def quantize_linears(model: nn.Module) -> bool:
    """Replace the model's linear layers in place. False if this machine has no exact 8-bit kernel."""
    levels = _exact_input_levels()
    if levels is None:
        return False
    for parent in [module for module in model.modules() if not isinstance(module, nn.Linear)]:
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear and child.in_features % _BLOCK == 0:
                setattr(parent, name, Int8Linear(child, levels))
    return True


def _exact_input_levels() -> int | None:
    """The widest inputs that multiply exactly here. CPUs without VNNI overflow on 8 bits, and get 7."""
    if torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return None
    for levels in (127, 63):
        try:
            product = _multiply(torch.full((2, _BLOCK), float(levels)), levels, _pack(torch.ones(32, _BLOCK)))
        except (AttributeError, RuntimeError):
            return None
        if torch.allclose(product, torch.tensor(float(levels * _BLOCK))):
            return levels
    return None


def _pack(weight: Tensor) -> object:
    scales = weight.abs().amax(1).clamp_min(1e-12).double() / _WEIGHT_LEVELS
    zero_points = torch.zeros(len(weight), dtype=torch.long)
    with warnings.catch_warnings():
        # torch plans to drop quantised tensors; when it does, the probe above fails and we run in float32.
        warnings.simplefilter("ignore")
        rounded = torch.quantize_per_channel(weight, scales, zero_points, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(rounded, None)


def _multiply(inputs: Tensor, levels: int, weight: object) -> Tensor:
    """Round inputs that lie within ±levels to whole numbers, and multiply by the packed weight."""
    kernel = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
    product: Tensor = kernel(inputs, 1.0, levels + 1, weight)
    return product
