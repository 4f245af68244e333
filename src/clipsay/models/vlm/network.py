"""Low-rank adapters (Hu et al., 2021) on the frozen language model, for training.

They act only on the text after the pictures. So the pictures need no backward pass, and when
captioning, one reading of them serves every style and the checker.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from clipsay.backbones import hub
from clipsay.backbones.language import tokens_of
from clipsay.features import prompts
from clipsay.models.config import ModelConfig
from clipsay.models.network import Batch, Tensors, Trainable, masked_mean
from clipsay.models.vlm.captioner import adapter_name, adapters
from clipsay.models.vlm.drafting import REQUESTS
from clipsay.models.vlm.settings import VlmSettings
from clipsay.text.vocabulary import END, PAD

IGNORED = -100


class LowRank(nn.Module):
    """For each layer: one term for its queries, keys and values, and one for its output."""

    def __init__(self, text: Any, rank: int) -> None:
        super().__init__()
        layers, width = text.num_hidden_layers, text.hidden_size
        self.widths = [width, *[text.num_key_value_heads * text.head_dim] * 2]
        self.attend_down = nn.Parameter(torch.randn(layers, width, rank) / width**0.5)
        self.attend_up = nn.Parameter(torch.zeros(layers, rank, sum(self.widths)))
        self.out_down = nn.Parameter(torch.randn(layers, width, rank) / width**0.5)
        self.out_up = nn.Parameter(torch.zeros(layers, rank, width))

    @contextmanager
    def added_to(self, layers: Any) -> Iterator[None]:
        def add(down: Tensor, up: Tensor, _: nn.Module, inputs: Any, output: Tensor) -> Any:
            return output + inputs[0] @ down @ up

        each = zip(
            layers, self.attend_down, self.attend_up, self.out_down, self.out_up, strict=True
        )
        with ExitStack() as hooks:
            for layer, down, up, *out in each:
                block = layer.self_attn
                parts = block.q_proj, block.k_proj, block.v_proj
                for part, own in zip(parts, up.split(self.widths, 1), strict=True):
                    hooks.enter_context(part.register_forward_hook(partial(add, down, own)))
                hooks.enter_context(block.o_proj.register_forward_hook(partial(add, *out)))
            yield


class Adapters(Trainable):
    """A run trains one of them. Captions are the base model's own tokens."""

    def __init__(self, config: ModelConfig) -> None:
        from transformers import AutoConfig

        super().__init__(config)
        assert isinstance(config.network, VlmSettings)
        assert config.recipe.pictures
        self._base, style = config.recipe.pictures.name, config.network.style
        self._learning = adapter_name(style, style in config.taught)
        folder = hub.fetch(self._base, "config.json", "tokenizer.json")
        text = AutoConfig.from_pretrained(folder).text_config
        for name in adapters(config):
            adapter = LowRank(text, config.network.rank)
            self.add_module(name, adapter.requires_grad_(name == self._learning))
        encode = partial(tokens_of, Tokenizer.from_file(str(folder / "tokenizer.json")))
        self._request, [self._end] = encode(prompts.turn(REQUESTS[style])), encode(prompts.END)
        self._around = {
            count: [*map(encode, [prompts.opening(count), *prompts.after_each(count)])]
            for count in (1, 2)
        }

    def forward(self, batch: Batch) -> Tensors:
        device = batch.mask.device
        mixed = torch.is_autocast_enabled(device.type)
        dtype = torch.get_autocast_dtype(device.type) if mixed else torch.float32
        llama, head = _frozen(self._base, device, dtype)
        with torch.no_grad():
            clips = zip(batch.streams["pictures"], batch.mask, strict=True)
            seen = [self._embedded(llama, pictures[real].to(dtype)) for pictures, real in clips]
            past = llama(inputs_embeds=pad_sequence(seen, True), use_cache=True).cache
        known = torch.tensor([len(each) for each in seen], device=device)[:, None]

        rows = [torch.tensor(self.packed(clip), device=device) for clip in batch.captions.tolist()]
        tokens, targets, places, owners = pad_sequence(rows, True, IGNORED).unbind(2)
        order = torch.arange(tokens.shape[1], device=device)
        is_own = (owners[:, None] == owners[..., None]) | (owners[:, None] == 0)
        sees_pictures = torch.arange(past.get_seq_length(), device=device) < known
        visible = torch.cat(
            [sees_pictures[:, None].expand(-1, len(order), -1), is_own & (order <= order[:, None])],
            2,
        )
        adapter: Any = self.get_submodule(self._learning)
        with adapter.added_to(llama.layers):
            states = llama(
                input_ids=tokens.clamp_min(0),
                attention_mask=visible[:, None],
                position_ids=known + places.clamp_min(0),
                cache=past,
            ).last_hidden_state
        scored = targets != IGNORED
        losses = functional.cross_entropy(head(states[scored]), targets[scored], reduction="none")
        return {"caption": masked_mean(losses)}

    def _embedded(self, llama: Any, pictures: Tensor) -> Tensor:
        table = llama.embed_tokens.weight
        opening, *after = (table[tokens] for tokens in self._around[len(pictures)])
        pairs = zip(pictures.view(len(pictures), -1, table.shape[1]), after, strict=True)
        return torch.cat([opening, *(part for pair in pairs for part in pair)])

    def packed(self, captions: list[list[int]]) -> list[tuple[int, int, int, int]]:
        """A clip's captions side by side after one request, which is caption 0.

        For each token: itself, the next one, its place, and the number of its caption.
        """
        *shared, last = self._request
        packed = [(token, IGNORED, place, 0) for place, token in enumerate(shared)]
        for number, caption in enumerate(captions, 1):
            words = [self._end if token == END else token for token in caption if token != PAD]
            pairs = enumerate(zip([last, *words], words, strict=False), len(shared))
            packed += [(token, target, place, number) for place, (token, target) in pairs]
        return packed


@cache
def _frozen(name: str, device: torch.device, dtype: torch.dtype) -> tuple[Any, nn.Module]:
    """Kept outside `Adapters`, so that it is never copied, averaged or saved."""
    from transformers import SmolVLMForConditionalGeneration
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()  # type: ignore[no-untyped-call]
    model: Any = SmolVLMForConditionalGeneration.from_pretrained(
        hub.fetch(name, *hub.CHECKPOINT), dtype=dtype, use_safetensors=True
    )
    model.requires_grad_(False).eval()
    return model.model.text_model.to(device), model.lm_head.to(device)
