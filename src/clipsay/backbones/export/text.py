"""A backbone's text side to a graph, with a tokeniser set to pad as that side was trained."""

from pathlib import Path

import torch
from tokenizers import Tokenizer
from tokenizers.models import Unigram
from torch import Tensor, nn
from torch.nn import functional
from transformers import SiglipTextModel, XCLIPModel

from clipsay.backbones.export.checkpoints import family, pretrained
from clipsay.backbones.export.saving import save_graph
from clipsay.backbones.graphs import Precision
from clipsay.backbones.tokenising import write_index
from clipsay.errors import ModelError


class Tower(nn.Module):
    def __init__(self, encoder: nn.Module, projection: nn.Module, causal: bool) -> None:
        super().__init__()
        self.encoder, self.projection, self.causal = encoder, projection, causal

    def forward(self, tokens: Tensor) -> Tensor:
        # A ready mask of four axes passes through transformers as it is, so every size stays free.
        places = torch.arange(tokens.shape[1])
        mask = torch.where(places[None] > places[:, None], -1e9 * self.causal, 0.0)[None, None]
        pooled = self.encoder(tokens, attention_mask=mask).pooler_output
        return functional.normalize(self.projection(pooled), dim=-1)


def export(target: Path, folder: str, precision: Precision) -> None:
    source = Path(folder)
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    match family(source):
        case "siglip":  # Reads its last position, and needs every padding token before it.
            encoder = pretrained(SiglipTextModel, source, attn_implementation="eager")
            tower = Tower(encoder, nn.Identity(), causal=False)
            length = encoder.config.max_position_embeddings
            # SigLIP 1, whose tokeniser is a unigram model, pads with its end mark, and SigLIP 2
            # with token 0. Their configs do not tell them apart.
            padding = tokenizer.token_to_id("</s>") if isinstance(tokenizer.model, Unigram) else 0
            tokenizer.enable_padding(length=length, pad_id=padding)
        case "xclip":  # Causal, and reads the end mark, so padding changes nothing.
            model = pretrained(XCLIPModel, source, attn_implementation="eager")
            tower = Tower(model.text_model, model.text_projection, causal=True)
            length = model.config.text_config.max_position_embeddings
            tokenizer.enable_padding()
        case kind:
            raise ModelError(f"it is a {kind} model, which has no text side")
    tokenizer.enable_truncation(length)
    write_index(tokenizer, target / "tokenizer.sqlite")
    tokens = torch.tensor([row.ids for row in tokenizer.encode_batch(["a dog", "a cat is asleep"])])
    path = target / "text.onnx"
    save_graph(tower, {"tokens": tokens}, ["vectors"], path, precision, {"tokens": (0, 1)})
