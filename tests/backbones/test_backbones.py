"""The tuned graphs against the same checkpoints as transformers runs them."""

import json

import numpy as np
import onnx
import pytest
import torch
from synthetic import DOG
from tokenizers import Tokenizer, models
from transformers import SiglipConfig, SiglipModel, SiglipVisionModel, XCLIPConfig, XCLIPModel

from clipsay.backbones import hub
from clipsay.backbones.export import text, vision
from clipsay.backbones.export.int8 import quantise
from clipsay.backbones.export.layers import Pixels
from clipsay.backbones.export.saving import save_graph
from clipsay.backbones.graphs import Engine, Graph
from clipsay.backbones.tokenising import IndexedTokenizer
from clipsay.backbones.towers import vision_graph
from clipsay.training.presets import preset
from clipsay.video import sample

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning", "ignore:No names were found"
)

RECIPE = preset("grounded").recipe
TINY_TEXT = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
TINY = TINY_TEXT | {"image_size": 32, "patch_size": 8}


def tuned_and_pixels(stream):
    backbone = RECIPE.streams[stream].backbone
    sampling = RECIPE.sampling(backbone)
    pixels = sample(DOG, [sampling]).frames[sampling].pixels.copy()
    pixels[1::2] = pixels[1::2, ::-1]  # Frames that differ, so that their order matters.
    tuned = Graph(vision_graph(backbone, RECIPE.frames, Engine()))({"pixels": pixels})["frames"]
    return (
        hub.fetch(backbone.name, *hub.CHECKPOINT),
        torch.tensor(tuned),
        torch.tensor(pixels).permute(0, 3, 1, 2) / 255,
    )


@torch.no_grad()
def test_siglip():
    folder, tuned, images = tuned_and_pixels("appearance")
    model = SiglipVisionModel.from_pretrained(folder)
    exact = model(2 * images - 1, interpolate_pos_encoding=True).pooler_output
    assert torch.cosine_similarity(tuned, exact).min() > 0.99


@torch.no_grad()
def test_xclip_on_four_frames_is_xclip_on_each_shown_twice():
    folder, tuned, images = tuned_and_pixels("motion")
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    video = ((images - mean) / deviation).repeat_interleave(2, 0)
    exact = XCLIPModel.from_pretrained(folder).get_video_features(video[None]).pooler_output
    assert torch.cosine_similarity(tuned.mean(0), exact[0], 0) > 0.99


@pytest.mark.parametrize("stream", ["appearance", "motion"])
def test_no_int8_product_can_saturate_without_vnni(stream):
    """AVX2 adds the products of two bytes and two neighbouring weights in 16 bits."""
    backbone = RECIPE.streams[stream].backbone
    graph = onnx.load(vision_graph(backbone, RECIPE.frames, Engine())).graph
    gathered = {node.input[0] for node in graph.node if node.op_type == "Gather"}
    largest = []
    for stored in graph.initializer:
        if stored.data_type == onnx.TensorProto.INT8:
            weights = onnx.numpy_helper.to_array(stored).astype(np.int16)
            pairs = 2 * weights if stored.name in gathered else weights[::2] + weights[1::2]
            largest.append(np.abs(pairs).max())
    assert 255 * int(max(largest)) < 2**15


@pytest.mark.parametrize("rows", [1, 7])
@torch.no_grad()
def test_only_neighbouring_weights_share_sixteen_bits(tmp_path, rows):
    """Each row of weights would saturate if the runtime paired them in some other way."""
    model = torch.nn.Sequential(Pixels(48, 3, bias=False))
    model[0].weight.copy_(torch.tensor([[1, 0, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1]]).repeat(1, 12))
    white = torch.full((rows, 48), 255, dtype=torch.uint8)
    exact = model(white)
    quantise(model, white)
    save_graph(model, {"pixels": white}, ["sums"], tmp_path / "graph.onnx")
    sums = Graph(tmp_path / "graph.onnx")({"pixels": white.numpy()})["sums"]
    np.testing.assert_allclose(sums, exact, rtol=1e-6)


def tiny_siglip():
    model = SiglipModel(SiglipConfig(text_config=TINY_TEXT, vision_config=TINY))
    tower = model.vision_model
    return model, lambda images: tower(images, interpolate_pos_encoding=True).pooler_output


def tiny_xclip():
    ordering = {"mit_hidden_size": 16, "mit_intermediate_size": 16, "mit_num_attention_heads": 2}
    video = TINY | ordering | {"num_frames": 2}
    model = XCLIPModel(XCLIPConfig(text_config=TINY_TEXT, vision_config=video, projection_dim=16))

    def features(images):
        encoded = model.vision_model(images, interpolate_pos_encoding=True).pooler_output
        return model.mit(model.visual_projection(encoded).view(-1, 2, 16)).last_hidden_state

    return model, features


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("int8", 0.05)])
@pytest.mark.parametrize("family", [tiny_siglip, tiny_xclip])
@torch.no_grad()
def test_bursts_at_a_size_that_patches_do_not_divide(tmp_path, family, precision, tolerance):
    torch.manual_seed(0)
    model, features = family()
    for weights in model.parameters():  # Biases start at zero, where a lost one would not show.
        weights += 0.1 * torch.randn_like(weights)
    model.eval().save_pretrained(tmp_path)
    preprocessor = {"image_mean": [0.4] * 3, "image_std": [0.3] * 3}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(preprocessor))
    vision.export(tmp_path, tmp_path, {"name": "tiny", "size": 43, "burst": 2}, 3, precision)
    pixels = np.random.default_rng(0).integers(256, size=(6, 43, 43, 3), dtype=np.uint8)
    images = (torch.tensor(pixels).permute(0, 3, 1, 2) / 255 - 0.4) / 0.3
    exact = features(images).view(3, 2, -1).mean(1).numpy()
    ours = Graph(tmp_path / "vision.onnx")({"pixels": pixels})["frames"]
    assert np.linalg.norm(ours - exact) < tolerance * np.linalg.norm(exact)


@pytest.mark.parametrize(("version", "padding"), [(1, 1), (2, 0)])
def test_siglip_text_is_padded_as_it_was_trained(tmp_path, version, padding):
    """Both vocabularies have both marks, and both configs say 1."""
    words = ["<pad>", "</s>", "a"]
    unigram = models.Unigram([(word, 0) for word in words], 0)
    pairs = models.BPE({word: number for number, word in enumerate(words)}, [])
    Tokenizer(unigram if version == 1 else pairs).save(str(tmp_path / "tokenizer.json"))
    short = TINY_TEXT | {"vocab_size": 3, "max_position_embeddings": 3}
    SiglipModel(SiglipConfig(text_config=short, vision_config=TINY)).save_pretrained(tmp_path)
    text.export(tmp_path, tmp_path, "float32")
    assert IndexedTokenizer(tmp_path / "tokenizer.sqlite")("a") == [2, padding, padding]
