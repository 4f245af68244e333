"""The backbone families that the papers' presets add, against transformers' own results."""

import json
from functools import partial

import numpy as np
import onnx
import pytest
import torch
from synthetic import DOG
from transformers import ResNetConfig, ResNetModel, ViTConfig, ViTModel

from clipsay.backbones import hub
from clipsay.backbones.export import vision
from clipsay.backbones.export.detr import load_detector
from clipsay.backbones.graphs import Engine, Graph
from clipsay.backbones.towers import vision_graph
from clipsay.training.presets import preset
from clipsay.video import Sampling, sample

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning"
)
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def resnet():
    model = ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1]))
    return model, lambda images: model(images).last_hidden_state.mean((2, 3))


def vit(**options):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    model = ViTModel(ViTConfig(patch_size=8, num_hidden_layers=2, **sizes, **options))
    for weights in model.parameters():  # Biases start at zero, where a lost one would not show.
        weights += 0.1 * torch.randn_like(weights)
    return model, lambda images: model(images, interpolate_pos_encoding=True)[0][:, 0]


@pytest.mark.parametrize(
    ("family", "burst", "precision"),
    [
        (resnet, 1, "float32"),
        (partial(vit, image_size=32), 2, "float32"),
        (partial(vit, image_size=48, qkv_bias=False), 1, "float32"),
        (partial(vit, image_size=32), 2, "int8"),
    ],
)
@torch.no_grad()
def test_an_image_backbone_gives_a_vector_for_each_moment(tmp_path, family, burst, precision):
    torch.manual_seed(0)
    model, features = family()
    model.eval().save_pretrained(tmp_path)
    preprocessor = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(preprocessor))
    vision.export(tmp_path, tmp_path, {"name": "tiny", "size": 32, "burst": burst}, 3, precision)
    pixels = np.random.default_rng(0).integers(256, size=(3 * burst, 32, 32, 3), dtype=np.uint8)
    exact = features(torch.tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1)
    ours = Graph(tmp_path / "vision.onnx")({"pixels": pixels})["frames"]
    tolerance = 1e-4 if precision == "float32" else 0.1
    np.testing.assert_allclose(ours, exact.view(3, burst, -1).mean(1), atol=tolerance)


@torch.no_grad()
def test_the_object_stream_of_a_dog_is_classed_as_a_dog():
    backbone = preset("thvc").recipe.streams["object"].backbone
    sampling = Sampling(2, backbone.size)
    pixels = sample(DOG, [sampling]).frames[sampling].pixels.copy()
    pixels[1] = 128
    path = vision_graph(backbone, 2, Engine())
    dog, blank = torch.tensor(Graph(path)({"pixels": pixels})["regions"])
    assert not blank.any()

    detr = load_detector(hub.fetch(backbone.name, *hub.CHECKPOINT))
    assert detr.config.id2label[int(detr.class_labels_classifier(dog).argmax())] == "dog"
    image = (torch.tensor(pixels[:1]) / 255 - torch.tensor(MEAN)) / torch.tensor(DEVIATION)
    found = detr(image.permute(0, 3, 1, 2))
    confident = found.logits.softmax(-1)[..., :-1].amax(-1) > 0.7
    assert torch.cosine_similarity(dog, found.last_hidden_state[confident].mean(0), 0) > 0.95

    # Without VNNI, the products of two bytes and two weights are added in 16 bits.
    graph = onnx.load(path).graph
    weights = [w for w in graph.initializer if w.data_type == onnx.TensorProto.INT8]
    assert sum(len(each.dims) == 4 for each in weights) == 53  # ResNet-50's convolutions.
    assert max(abs(onnx.numpy_helper.to_array(each).astype(int)).max() for each in weights) <= 64
