"""The tuned graphs against the same checkpoints as transformers runs them."""

import numpy as np
import onnx
import torch
from synthetic import DOG
from transformers import SiglipVisionModel, XCLIPModel

from clipsay.features.backbones import vision_graph
from clipsay.graphs import Engine, Graph
from clipsay.training.presets import QUICK_STREAMS
from clipsay.video import sample


def tuned_and_pixels(stream):
    backbone = QUICK_STREAMS.streams[stream].backbone
    sampling = QUICK_STREAMS.sampling(backbone)
    pixels = sample(DOG, [sampling]).frames[sampling].pixels.copy()
    pixels[1::2] = pixels[1::2, ::-1]  # Frames that differ, so that their order matters.
    tuned = Graph(vision_graph(backbone, QUICK_STREAMS.frames, Engine()))({"pixels": pixels})[
        "frames"
    ]
    return backbone.name, torch.tensor(tuned), torch.tensor(pixels).permute(0, 3, 1, 2) / 255


@torch.no_grad()
def test_siglip():
    name, tuned, images = tuned_and_pixels("appearance")
    model = SiglipVisionModel.from_pretrained(name)
    exact = model(2 * images - 1, interpolate_pos_encoding=True).pooler_output
    assert torch.cosine_similarity(tuned, exact).min() > 0.97


@torch.no_grad()
def test_xclip_on_four_frames_is_xclip_on_each_shown_twice():
    name, tuned, images = tuned_and_pixels("motion")
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    video = ((images - mean) / deviation).repeat_interleave(2, 0)
    exact = XCLIPModel.from_pretrained(name).get_video_features(video[None]).pooler_output
    assert torch.cosine_similarity(tuned.mean(0), exact[0], 0) > 0.98


def test_no_int8_product_can_saturate_without_vnni(cache):
    """AVX2 adds two products of a byte and a weight in 16 bits."""
    tuned_and_pixels("motion")
    largest = [
        np.abs(onnx.numpy_helper.to_array(weights).astype(np.int16)).max()
        for graph in cache.glob("graphs/*/vision.onnx")
        for weights in onnx.load(graph).graph.initializer
        if weights.data_type == onnx.TensorProto.INT8
    ]
    assert 2 * 255 * int(max(largest)) < 2**15
