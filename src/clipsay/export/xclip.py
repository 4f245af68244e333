"""X-CLIP's video side: each frame's vector after the frames have exchanged what they show."""

from pathlib import Path

from torch import Tensor, nn
from transformers import XCLIPModel

from clipsay.errors import ModelError
from clipsay.export.checkpoints import pretrained
from clipsay.features.recipe import Backbone


class XClip(nn.Module):
    """Reads each moment's burst as one video or, without bursts, the whole clip as one.

    It was trained on eight frames. Its layers cannot tell a frame from that frame shown twice, so
    fewer are encoded once each and repeated only for the small transformer that orders them.
    """

    outputs = ("frames",)

    def __init__(self, folder: Path, backbone: Backbone, frames: int) -> None:
        super().__init__()
        model = pretrained(XCLIPModel, folder)
        self.tower, self.projection, self.mit = (
            model.vision_model,
            model.visual_projection,
            model.mit,
        )
        self.moments = frames
        self.length = backbone.burst if backbone.burst > 1 else frames
        trained_on = model.config.vision_config.num_frames
        self.repeats, rest = divmod(trained_on, self.length)
        if rest:
            raise ModelError(f"it reads {trained_on} frames or a divisor of it, not {self.length}")
        self.resized = backbone.size != model.config.vision_config.image_size
        for layer in self.tower.encoder.layers:
            layer.num_frames = self.length

    def forward(self, images: Tensor) -> tuple[Tensor]:
        encoded = self.tower(images, interpolate_pos_encoding=self.resized).pooler_output
        vectors = self.projection(encoded)
        width = vectors.shape[-1]
        repeated = vectors.view(-1, self.length, 1, width).expand(-1, -1, self.repeats, -1)
        ordered = self.mit(repeated.flatten(1, 2)).last_hidden_state
        return (ordered.reshape(self.moments, -1, width).mean(1),)
