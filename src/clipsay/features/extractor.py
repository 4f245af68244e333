"""Frames to streams."""

from dataclasses import dataclass
from functools import cached_property

from clipsay.errors import ModelError
from clipsay.features.backbones import vision_graph
from clipsay.features.recipe import Backbone, Recipe
from clipsay.graphs import Engine, Floats, Graph
from clipsay.video import Footage


@dataclass(frozen=True)
class Features:
    """A span of a video as a model reads it."""

    start: float
    end: float
    streams: dict[
        str, Floats
    ]  # Each is (frames, width), at the centres of equal parts of the span.
    warning: str | None = None  # What was wrong with a file that could be read only in part.
    is_shot: bool = False  # Its span came from cutting the video into shots.


class Extractor:
    def __init__(self, recipe: Recipe, engine: Engine) -> None:
        self.recipe = recipe
        self.engine = engine

    @cached_property
    def graphs(self) -> dict[Backbone, Graph]:
        """Loaded when first needed: a run that the cache answers never pays for them."""
        return {
            backbone: vision_graph(backbone, self.recipe.frames, self.engine)
            for backbone in self.recipe.backbones
        }

    def __call__(self, footage: Footage) -> Features:
        passes = {
            backbone: graph({"pixels": footage.frames[self.recipe.sampling(backbone)].pixels})
            for backbone, graph in self.graphs.items()
        }
        streams = {}
        for name, stream in self.recipe.streams.items():
            if stream.output not in passes[stream.backbone]:
                raise ModelError(f"{stream.backbone.name}: gives no {stream.output}, for {name}")
            streams[name] = passes[stream.backbone][stream.output]
        return Features(footage.start, footage.end, streams, footage.warning)
