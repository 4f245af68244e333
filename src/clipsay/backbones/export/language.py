"""SmolVLM's language model, a Llama, as two graphs: its layers, and its output layer.

In int8, each token is rounded by itself and the products are whole numbers, so a token's result
does not depend on the others in its batch. Llama's activations have channels a hundred times wider
than the rest; an orthogonal rotation spreads them over all channels first (QuaRot).
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from clipsay.arrays import Array
from clipsay.backbones.export.checkpoints import family
from clipsay.backbones.export.int8 import rounded_weights
from clipsay.backbones.graphs import Precision
from clipsay.backbones.rotation import LONGEST, rotation
from clipsay.errors import ModelError

_TEXT = "model.text_model"
_BLOCK = 32  # Channels that are rotated together where the rotation cannot be folded into weights.
_DEVIATIONS = 4.2  # A rotated, normalised token is near to Gaussian, so one step suits them all.
_ZERO = np.uint8(128)


class _Builder:
    """Collects a graph's nodes. Any input that is not a name becomes a constant."""

    def __init__(self, precision: Precision) -> None:
        self.int8 = precision == "int8"
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, value: Any) -> str:
        name = f"constant.{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(self, kind: str, inputs: list[Any], outputs: list[str], **attributes: Any) -> None:
        domain, _, kind = kind.rpartition("::")
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))

    def __call__(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        self.node(kind, list(inputs), [output := f"value.{len(self.nodes)}"], **attributes)
        return output

    def product(self, tokens: str, weight: Array, peak: float = _DEVIATIONS) -> str:
        """Of tokens that lie within `peak`, and a weight (outputs, inputs)."""
        if not self.int8:
            return self("MatMul", tokens, weight.T)
        step = np.float32(peak / 127)
        weights, steps = rounded_weights(torch.from_numpy(weight))
        ports = self("QuantizeLinear", tokens, step, _ZERO), weights.numpy(), step, steps.numpy()
        return self("com.microsoft::MatMulIntegerToFloat", *ports, _ZERO)

    def scaled_product(self, tokens: str, weight: Array) -> str:
        """Of tokens of any size."""
        if not self.int8:
            return self.product(tokens, weight)
        turn = rotation(_BLOCK)
        blocks = self("MatMul", self("Reshape", tokens, [-1, _BLOCK]), turn)
        turned = self("Reshape", blocks, self("Shape", tokens))
        peaks = self("Add", self("ReduceMax", self("Abs", turned), [-1]), np.float32(1e-12))
        weight = (weight.reshape(-1, _BLOCK) @ turn).reshape(weight.shape)
        return self("Mul", self.product(self("Div", turned, peaks), weight, peak=1), peaks)

    def save(self, path: Path, inputs: dict[str, Any], outputs: list[str]) -> None:
        graph = helper.make_graph(
            self.nodes,
            path.stem,
            [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs.items()],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self.constants,
        )
        domains = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=domains, ir_version=10)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.name}.data")


class _Llama:
    def __init__(self, folder: Path) -> None:
        from transformers import AutoConfig

        self.config = AutoConfig.from_pretrained(folder).text_config
        self._file: Any = safe_open(folder / "model.safetensors", "pt")
        self._turn = rotation(self.config.hidden_size)

    def weight(self, name: str) -> Array:
        if f"{name}.weight" not in self._file.offset_keys():
            raise ModelError(f"the checkpoint lacks {name}.weight")
        weight: Array = self._file.get_tensor(f"{name}.weight").float().numpy()
        return weight

    def reading(self, norm: str, *names: str) -> Array:
        """Several layers' weights as one, for the rotated stream and with the norm's folded in."""
        weight: Array = np.vstack([self.weight(name) for name in names]) * self.weight(norm)
        return weight @ self._turn

    def writing(self, name: str) -> Array:
        return self._turn.T @ self.weight(name)

    def layers(self, g: _Builder) -> tuple[dict[str, Any], list[str]]:
        """Gives the graph's inputs and outputs, which `models.vlm.language` describes."""
        config, real = self.config, TensorProto.FLOAT
        inputs = {"tokens": real, "adapted": real, "bias": real, "positions": TensorProto.INT64}
        inputs |= {"lasts": TensorProto.INT32, "longest": TensorProto.INT32}
        outputs, ones = ["states"], g.constant(np.ones(config.hidden_size, np.float32))
        halves = np.arange(0, config.head_dim, 2) / config.head_dim
        angles = np.outer(np.arange(LONGEST), config.rope_parameters["rope_theta"] ** -halves)
        waves = [g.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

        def normalised(stream: str) -> str:
            return g("SimplifiedLayerNormalization", stream, ones, epsilon=config.rms_norm_eps)

        def adapted(product: str, tokens: str, name: str) -> str:
            inputs.update({f"{name}_down": real, f"{name}_up": real})
            narrow = g("Mul", g("MatMul", tokens, f"{name}_down"), "adapted")
            return g("Add", product, g("MatMul", narrow, f"{name}_up"))

        stream = g("MatMul", "tokens", self._turn)
        for n in range(config.num_hidden_layers):
            layer, past = f"{_TEXT}.layers.{n}", [f"past.{2 * n}", f"past.{2 * n + 1}"]
            inputs |= dict.fromkeys(past, real)
            outputs += (present := [name.replace("past", "present") for name in past])
            parts = (f"{layer}.self_attn.{part}_proj" for part in "qkv")
            tokens = normalised(stream)
            packed = g.product(tokens, self.reading(f"{layer}.input_layernorm", *parts))
            ports = [adapted(packed, tokens, f"{n}.attend"), "", "", *past, "lasts", "longest"]
            g.node(
                "com.microsoft::GroupQueryAttention",
                [*ports, *waves, "positions", "bias"],
                [mixed := f"mixed.{n}", *present],
                num_heads=config.num_attention_heads,
                kv_num_heads=config.num_key_value_heads,
                do_rotary=1,
            )
            out = g.scaled_product(mixed, self.writing(f"{layer}.self_attn.o_proj"))
            tokens = normalised(stream := g("Add", stream, adapted(out, mixed, f"{n}.out")))
            norm = f"{layer}.post_attention_layernorm"
            gate, up = (
                g.product(tokens, self.reading(norm, f"{layer}.mlp.{part}_proj"))
                for part in ("gate", "up")
            )
            gated = g("Mul", g("com.microsoft::QuickGelu", gate, alpha=1.0), up)  # SiLU.
            stream = g(
                "Add", stream, g.scaled_product(gated, self.writing(f"{layer}.mlp.down_proj"))
            )
        g.node("Identity", [normalised(stream)], ["states"])
        return inputs, outputs


def export(target: Path, folder: str, precision: Precision) -> None:
    source = Path(folder)
    if (kind := family(source)) != "smolvlm":
        raise ModelError(f"it is a {kind} model, not SmolVLM")
    llama = _Llama(source)
    config = llama.config
    layers = _Builder(precision)
    layers.save(target / "layers.onnx", *llama.layers(layers))
    del layers

    # A softmax ignores what all its logits share, and that is most of what would be rounded.
    weight = llama.reading(f"{_TEXT}.norm", "lm_head")
    weight -= weight.mean(0)
    head = _Builder(precision)
    head.node("Identity", [head.product("states", weight)], ["logits"])
    head.save(target / "head.onnx", {"states": TensorProto.FLOAT}, ["logits"])

    half = np.float16 if precision == "int8" else np.float32
    np.save(target / "head.npy", weight.astype(half))
    np.save(target / "embeddings.npy", llama.weight(f"{_TEXT}.embed_tokens").astype(half))
    norms = (f"{_TEXT}.layers.{n}.input_layernorm" for n in range(config.num_hidden_layers))
    np.save(target / "norms.npy", np.stack([llama.weight(name) for name in norms]))
    shape = {"heads": config.num_key_value_heads, "depth": config.head_dim}
    (target / "shape.json").write_text(json.dumps(shape))
    (target / "tokenizer.json").write_bytes((source / "tokenizer.json").read_bytes())
