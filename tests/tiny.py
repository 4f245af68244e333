"""A backbone, a dataset and settings so small that a whole training run takes seconds."""

import json

import numpy as np
from synthetic import write

SCENES = {
    (220, 30, 30): ("cars", "a red car is driving on a road"),
    (30, 200, 40): ("animals", "a frog is jumping in the grass"),
    (30, 60, 220): ("animals", "a whale is swimming in the sea"),
    (240, 230, 40): ("food", "a woman is peeling a banana"),
    (15, 15, 15): ("animals", "an owl is flying at night"),
    (245, 245, 245): ("sport", "a man is skiing on snow"),
    (240, 130, 20): ("food", "a chef is slicing an orange"),
    (140, 40, 190): ("music", "a girl is singing on a stage"),
    (40, 210, 220): ("sport", "a boy is diving into a pool"),
    (120, 120, 120): ("animals", "an elephant is walking"),
}


def siglip(folder):
    """A real SigLIP checkpoint, with random weights."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import SiglipConfig, SiglipModel

    words = ["<pad>", *sorted({word for _, text in SCENES.values() for word in text.split()})]
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(words)}, "<pad>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    torch.manual_seed(0)
    tower = {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    text = tower | {"vocab_size": len(words), "max_position_embeddings": 12}
    vision = tower | {"image_size": 32, "patch_size": 8}
    SiglipModel(SiglipConfig(text_config=text, vision_config=vision)).save_pretrained(folder)
    preprocessor = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessor))
    return folder


def dataset(folder):
    """Ten plain-coloured clips, each with a caption of its own."""
    rows = []
    for number, (colour, (category, caption)) in enumerate(SCENES.items()):
        name = f"clip{number}.mp4"
        write(folder / name, lambda *_, c=colour: np.full((48, 64, 3), c, np.uint8), seconds=1)
        rows.append({"video": name, "captions": [caption] * 2, "category": category})
    (folder / "clips.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return folder / "clips.jsonl"


def settings(backbone):
    backbones = (
        f"{stream}.backbone={json.dumps({'name': str(backbone), 'size': 32})}"
        for stream in ("appearance", "motion", "object")
    )
    small = ["frames=4", "beam=3", "width=48", "dropout=0", "learning_rate=0.01"]
    small += ["epochs=20", "patience=20"]
    changes = [word for change in [*backbones, *small] for word in ("--set", change)]
    return ["--preset", "thvc-quick", *changes]


def smolvlm(folder):
    """A real SmolVLM checkpoint with random weights, and the real one's tokeniser."""
    import torch
    from transformers import SmolVLMConfig, SmolVLMForConditionalGeneration

    from clipsay.backbones import hub
    from clipsay.training.presets import preset

    torch.manual_seed(0)
    sizes = {"intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
    text = sizes | {"hidden_size": 64, "num_key_value_heads": 2, "vocab_size": 49280}
    vision = sizes | {"hidden_size": 32, "image_size": 192, "patch_size": 8}
    config = SmolVLMConfig(text_config=text, vision_config=vision, scale_factor=8, pad_token_id=2)
    model = SmolVLMForConditionalGeneration(config)
    for name, weights in model.named_parameters():  # Large enough for every part to matter.
        if weights.ndim == 2 and "vision" not in name:
            torch.nn.init.normal_(weights, std=0.5 if "lm_head" in name or "embed" in name else 0.1)
        elif name.endswith("norm.weight"):
            torch.nn.init.uniform_(weights, 0.5, 1.5)
    model.save_pretrained(folder)
    files = "tokenizer.json", "preprocessor_config.json"
    real = hub.fetch(preset("default").recipe.pictures.name, *files)
    for name in files:
        (folder / name).write_bytes((real / name).read_bytes())
    return folder
