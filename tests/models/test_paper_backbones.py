"""The backbone families that the papers' presets add, against transformers' own results."""

import json

import numpy as np
import pytest
import torch
from synthetic import DOG
from transformers import ResNetConfig, ResNetModel, ViTConfig, ViTModel

from clipsay.backbones import hub
from clipsay.backbones.export import vision
from clipsay.backbones.export.detr import Detr
from clipsay.backbones.graphs import Graph
from clipsay.training.presets import preset
from clipsay.video import Sampling, sample

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning"
)


def resnet():
    model = ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1]))
    return model, lambda images: model(images).last_hidden_state.mean((2, 3))


def vit():
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    model = ViTModel(ViTConfig(image_size=32, patch_size=8, num_hidden_layers=1, **sizes))
    return model, lambda images: model(images).last_hidden_state[:, 0]


@pytest.mark.parametrize(("family", "burst"), [(resnet, 1), (vit, 2)])
@torch.no_grad()
def test_an_image_backbone_gives_a_vector_for_each_moment(tmp_path, family, burst):
    model, features = family()
    model.eval().save_pretrained(tmp_path)
    preprocessor = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(preprocessor))
    vision.export(tmp_path, tmp_path, {"name": "tiny", "size": 32, "burst": burst}, 3, "float32")
    pixels = np.random.default_rng(0).integers(256, size=(3 * burst, 32, 32, 3), dtype=np.uint8)
    exact = features(torch.tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1)
    ours = Graph(tmp_path / "vision.onnx")({"pixels": pixels})["frames"]
    np.testing.assert_allclose(ours, exact.view(3, burst, -1).mean(1), atol=1e-4)


@torch.no_grad()
def test_the_object_stream_of_a_dog_is_classed_as_a_dog():
    backbone = preset("thvc").recipe.streams["object"].backbone
    folder = hub.fetch(
        backbone.name, "config.json", "model.safetensors", "preprocessor_config.json"
    )
    detr, sampling = Detr(folder, backbone, 2), Sampling(2, backbone.size)
    pixels = torch.tensor(sample(DOG, [sampling]).frames[sampling].pixels)
    pixels[1] = 128
    [[dog, blank]] = vision.FromPixels(detr, folder, 2)(pixels)
    assert (
        detr.model.config.id2label[int(detr.model.class_labels_classifier(dog).argmax())] == "dog"
    )
    assert not blank.any()
