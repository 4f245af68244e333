"""The parts in `layers` as ONNX Runtime's fused int8 operators. They can be traced, but not run."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from clipsay.backbones.export.layers import GREY, Attention, Mlp, Pixels

# Without VNNI, a CPU adds the products of two bytes and two neighbouring weights in 16 bits.
# That is exact while no weight, and no pair's sum, is beyond 128. Rounding may add 2.
_LIMIT = 126
_SMOOTHING = 0.75  # How much of the channels' differences in range moves into the weights.
_ZERO = 20  # The byte for an activation of 0. GELU's least, -0.17, is 20 steps of 2 / 235 below.
_LEAST_PEAK = 2.0
_GROUP = 50  # Neighbouring tokens that share a list of firing neurons.
_FIRING = 8  # Steps, of the 235 up to a token's peak, that a neuron must reach.
_SPARSE = 0.75  # If fewer than this share fire, listing them costs less than it saves.
_LONG = 512  # Tokens.


def quantise(model: nn.Module, pixels: Tensor) -> None:
    """Replaces the model's parts, each fitted to the tokens that `pixels` bring to it."""
    seen: dict[nn.Module, Tensor] = {}
    for part in model.modules():
        if isinstance(part, Attention | Mlp):
            part.register_forward_pre_hook(lambda part, inputs: seen.update({part: inputs[0]}))
    model(pixels)

    def replace(parent: nn.Module) -> None:
        for name, part in parent.named_children():
            match part:
                case Attention():
                    setattr(parent, name, _Attention(part, seen[part]))
                case Mlp():
                    setattr(parent, name, _Mlp(part, seen[part]))
                case Pixels():
                    setattr(parent, name, _Pixels(part))
                case nn.Linear():
                    setattr(parent, name, _Linear(part.weight, part.bias))
                case _:
                    replace(part)

    replace(model)


def rounded_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Of a weight (outputs, inputs): its bytes (inputs, outputs), and each output's step."""
    linear = _Linear(weight)
    return linear.weight, linear.steps


def _smoothed(
    norm: nn.LayerNorm, weight: Tensor, bias: Tensor, tokens: Tensor
) -> tuple[Tensor, Tensor]:
    """Makes `norm` centre its channels and even their ranges; gives the weights that undo that.

    Otherwise a few channels, ten times wider than the rest, set the step for all (SmoothQuant).
    """
    low, high = norm(tokens).flatten(0, 1).aminmax(dim=0)
    centre, spread = (low + high) / 2, (high - low).clamp_min(1e-3)
    # Coarse scales keep the last digits of this CPU's arithmetic out of the rounded weights.
    scale = 2 ** ((2 * _SMOOTHING * (spread + spread.median() / 2).log2()).round() / 2)
    norm.weight.div_(scale)
    norm.bias.copy_((norm.bias - centre) / scale)
    return weight * scale, bias + weight @ centre


def _rotated(weight: Tensor, depth: int) -> Tensor:
    """Mixes every `depth` rows by a cosine transform, which is orthogonal and spreads peaks out."""
    places = torch.arange(depth, dtype=torch.float64) + 0.5
    rotation: Tensor = (2 / depth) ** 0.5 * torch.cos(torch.pi / depth * places.outer(places))
    blocks = weight.reshape(len(weight) // depth, depth, -1).double()
    return (rotation @ blocks).float().view_as(weight)


def _firing_share(activations: Tensor) -> float:
    """Of the neurons, how many do not round to zero for some token of a group."""
    steps = activations.amax(1, keepdim=True).clamp_min(_LEAST_PEAK) / (255 - _ZERO)
    groups = torch.split(activations.abs() > steps / 2, _GROUP)
    return float(torch.stack([group.any(0) for group in groups]).float().mean())


class _Operator(torch.autograd.Function):
    """Leaves the nodes that `write` makes in the trace: tokens go in, `width` floats each leave."""

    @staticmethod
    def forward(
        _: Any, write: Callable[..., Any], width: int, tokens: Tensor, *rest: Any
    ) -> Tensor:
        return torch.zeros(*tokens.shape[:-1], width)

    @staticmethod
    def symbolic(g: Any, write: Callable[..., Any], width: int, tokens: Any, *rest: Any) -> Any:
        kind = tokens.type().with_dtype(torch.float32)
        return write(g, tokens, *rest).setType(kind.with_sizes([*kind.varyingSizes()[:-1], width]))


def _absent(g: Any) -> Any:
    return g.op("prim::Constant").setType(torch._C.OptionalType.ofTensor())


def _constant(g: Any, value: float | list[int], dtype: torch.dtype = torch.float32) -> Any:
    return g.op("Constant", value_t=torch.tensor(value, dtype=dtype))


def _axis(g: Any, value: int) -> Any:
    return _constant(g, [value], torch.int64)


def _product_of_bytes(g: Any, tokens: Any, zero: int, weight: Any, steps: Any) -> Any:
    ports = tokens, weight, _constant(g, 1.0), steps, _constant(g, zero, torch.uint8)
    return g.op("com.microsoft::MatMulIntegerToFloat", *ports)


class _Linear(nn.Module):
    """Rounds its input to bytes with one step for all tokens."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.width = len(weight)
        self.steps = nn.Buffer(self.largest_sums(weight).clamp_min(1e-12) / _LIMIT)
        rounded = self.round(weight / self.steps[:, None])
        self.weight = nn.Buffer(rounded.to(torch.int8).T.contiguous())
        self.bias = nn.Buffer(torch.zeros(self.width) if bias is None else bias.detach())

    def largest_sums(self, weight: Tensor) -> Tensor:
        pairs = weight[:, :-1:2] + weight[:, 1::2]
        return torch.maximum(weight.abs().amax(1), pairs.abs().amax(1))

    def round(self, weight: Tensor) -> Tensor:
        return weight.round()

    def forward(self, tokens: Tensor) -> Any:
        ports = tokens, self.weight, self.steps, self.bias
        return _Operator.apply(self.write, self.width, *ports)  # type: ignore[no-untyped-call]

    def write(self, g: Any, tokens: Any, weight: Any, steps: Any, bias: Any) -> Any:
        return g.op("com.microsoft::DynamicQuantizeMatMul", tokens, weight, steps, _absent(g), bias)


class _Pixels(_Linear):
    """Its input is bytes already."""

    def __init__(self, pixels: Pixels) -> None:
        super().__init__(pixels.weight)

    def round(self, weight: Tensor) -> Tensor:
        """Each error is carried to the next pixel, where it cancels if the two are alike."""
        sums = weight.view(len(weight), -1, 3).double().cumsum(1).round()
        return sums.diff(dim=1, prepend=torch.zeros_like(sums[:, :1])).flatten(1)

    def write(self, g: Any, tokens: Any, weight: Any, steps: Any, bias: Any) -> Any:
        return _product_of_bytes(g, tokens, GREY, weight, steps)


class _Down(_Linear):
    """Rounds each token with its own step, as a few are hundreds of times larger than the rest."""

    def write(self, g: Any, tokens: Any, weight: Any, steps: Any, bias: Any) -> Any:
        peaks = g.op("ReduceMax", tokens, _axis(g, 1), keepdims_i=0)
        step = g.op("Div", g.op("Max", peaks, _constant(g, _LEAST_PEAK)), _constant(g, 255 - _ZERO))
        zeros = g.op("Expand", _constant(g, _ZERO, torch.uint8), g.op("Shape", step))
        rounded = g.op("QuantizeLinear", tokens, step, zeros, axis_i=0)
        product = self.multiply(g, rounded, weight, steps)
        return g.op("Add", g.op("Mul", product, g.op("Unsqueeze", step, _axis(g, 1))), bias)

    def multiply(self, g: Any, rounded: Any, weight: Any, steps: Any) -> Any:
        return _product_of_bytes(g, rounded, _ZERO, weight, steps)


class _SparseDown(_Down):
    """Leaves out the neurons that fire for no token of a group: in SigLIP2's last layers, most."""

    def __init__(self, weight: Tensor, bias: Tensor, tokens: int) -> None:
        super().__init__(weight, bias)
        self.groups = [len(group) for group in torch.split(torch.arange(tokens), _GROUP)]

    def largest_sums(self, weight: Tensor) -> Tensor:
        """Any two weights may become neighbours."""
        return 2 * weight.abs().amax(1)

    def multiply(self, g: Any, rounded: Any, weight: Any, steps: Any) -> Any:
        # The first neuron always counts as firing, so that no product is empty.
        least = _constant(g, [0] + [_ZERO + _FIRING] * (len(self.weight) - 1), torch.uint8)
        sizes, products = _constant(g, self.groups, torch.int64), []
        for group in g.op("Split", rounded, sizes, outputs=len(self.groups)):
            # Rows are far faster than columns. Flatten stops ONNX Runtime from undoing that.
            neurons = g.op("Flatten", g.op("Transpose", group, perm_i=[1, 0]))
            peaks = g.op("ReduceMax", neurons, _axis(g, 1), keepdims_i=0)
            fires = g.op("GreaterOrEqual", peaks, least)
            firing = g.op("Squeeze", g.op("NonZero", fires), _axis(g, 0))
            kept = g.op("Transpose", g.op("Gather", neurons, firing), perm_i=[1, 0])
            products.append(super().multiply(g, kept, g.op("Gather", weight, firing), steps))
        return g.op("Concat", *products, axis_i=0)


class _Mix(_Linear):
    """The product for queries, keys and values, and the attention among them."""

    def __init__(self, weight: Tensor, bias: Tensor, heads: int) -> None:
        super().__init__(weight, bias)
        self.width, self.heads = len(weight) // 3, heads

    def write(self, g: Any, tokens: Any, weight: Any, steps: Any, bias: Any) -> Any:
        rounded, step, zero = g.op("DynamicQuantizeLinear", tokens, outputs=3)
        ports = rounded, weight, bias, step, steps, _absent(g), zero
        return g.op("com.microsoft::QAttention", *ports, num_heads_i=self.heads)


class _LongMix(_Mix):
    """Its operator works in tiles. QAttention holds all the scores, which overflow the caches."""

    def write(self, g: Any, tokens: Any, weight: Any, steps: Any, bias: Any) -> Any:
        parts = g.op(
            "Split",
            _Linear.write(self, g, tokens, weight, steps, bias),
            axis_i=2,
            num_outputs_i=3,
            outputs=3,
        )
        return g.op("com.microsoft::MultiHeadAttention", *parts, num_heads_i=self.heads)


class _Attention(nn.Module):
    def __init__(self, exact: Attention, tokens: Tensor) -> None:
        super().__init__()
        weight, bias = _smoothed(exact.norm, exact.weight, exact.bias, tokens)
        width = len(weight) // 3
        depth = width // exact.heads
        for values in weight[-width:], bias[-width:]:
            values.copy_(_rotated(values, depth))
        out = _Linear(_rotated(exact.out.weight.T, depth).T, exact.out.bias)
        mix = _LongMix if tokens.shape[1] >= _LONG else _Mix
        self.branch = nn.Sequential(exact.norm, mix(weight, bias, exact.heads), out)

    def forward(self, tokens: Tensor) -> Any:
        return tokens + self.branch(tokens)


class _Mlp(nn.Module):
    def __init__(self, exact: Mlp, tokens: Tensor) -> None:
        super().__init__()
        activations = exact.activation(exact.up(exact.norm(tokens))).flatten(0, 1)
        up = _Linear(*_smoothed(exact.norm, exact.up.weight, exact.up.bias, tokens))
        down = _Down(exact.down.weight, exact.down.bias)
        if len(activations) > _GROUP and _firing_share(activations) < _SPARSE:
            down = _SparseDown(exact.down.weight, exact.down.bias, len(activations))
        self.branch = nn.Sequential(exact.norm, nn.Flatten(0, 1), up, exact.activation, down)

    def forward(self, tokens: Tensor) -> Any:
        return tokens + self.branch(tokens).view(tokens.shape)
