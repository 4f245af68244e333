"""Frames to streams."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from threading import Lock

import numpy as np

from clipsay.arrays import Array, Floats
from clipsay.backbones.graphs import Engine, Graph, after_fork
from clipsay.backbones.recipe import Backbone, Recipe
from clipsay.backbones.towers import vision_conversion
from clipsay.cores import cores
from clipsay.errors import ModelError
from clipsay.features.pictures import picture_streams
from clipsay.video import Footage
from clipsay.video.keyframes import Keyframes


@dataclass(frozen=True)
class Features:
    """A span of a video as a model reads it."""

    start: float
    end: float
    streams: dict[str, Floats]  # Each (frames, width), at the centres of the span's equal parts.
    warning: str | None = None  # What was wrong with a file that could be read only in part.
    is_shot: bool = False  # Its span came from cutting the video into shots.


class Extractor:
    """Runs two backbones at a time, each on half the cores: one alone keeps them 80% busy."""

    def __init__(self, recipe: Recipe, engine: Engine) -> None:
        self.recipe, self.engine = recipe, engine
        frames = dict.fromkeys(recipe.backbones, recipe.frames)  # For each pass.
        if recipe.pictures:
            frames[recipe.pictures] = 1
        self._conversions = {b: vision_conversion(b, count, engine) for b, count in frames.items()}
        self.unload()
        after_fork(self, Extractor.unload)

    def unload(self) -> None:
        """Lets go of the backbones and their threads, until they are next needed."""
        is_shared = min(cores(), len(self.recipe.backbones)) > 1 and self.engine.device == "cpu"
        lanes = 2 if is_shared else 1
        self._pool, self._threads = ThreadPoolExecutor(lanes), cores() // lanes
        self._graphs: dict[Backbone, Future[Graph]] = {}
        self._lock = Lock()

    def load(self, *, convert: bool) -> bool:
        """Starts to load the backbones, and says whether all of them are on their way.

        A conversion shows progress and can be interrupted, so only the caller's own thread asks.
        """
        for backbone, conversion in self._conversions.items():
            if backbone not in self._graphs and (convert or conversion.is_done()):
                path, device = conversion.folder() / "vision.onnx", self.engine.device
                with self._lock:
                    if backbone not in self._graphs:
                        self._graphs[backbone] = self._pool.submit(
                            Graph, path, device, self._threads, not self.recipe.pictures
                        )
        return len(self._graphs) == len(self._conversions)

    def start(self, footage: Footage) -> Callable[[], Features]:
        """The backbones work in the background, until the result is called for."""
        self.load(convert=True)
        passes = {b: self._pool.submit(self._run, b, footage) for b in self.recipe.backbones}
        if self.recipe.pictures:  # They are chosen by what the other backbone gives.
            return self._pool.submit(self._gather, footage, passes).result
        return partial(self._gather, footage, passes)

    def __call__(self, footage: Footage) -> Features:
        return self.start(footage)()

    def _run(self, backbone: Backbone, footage: Footage) -> dict[str, Floats]:
        return self._pass(backbone, footage.frames[self.recipe.sampling(backbone)].pixels)

    def _pass(self, backbone: Backbone, pixels: Array) -> dict[str, Floats]:
        return self._graphs[backbone].result()({"pixels": _resized(pixels, backbone.size)})

    def _gather(
        self, footage: Footage, passes: dict[Backbone, Future[dict[str, Floats]]]
    ) -> Features:
        streams: dict[str, Array] = {}
        for name, stream in self.recipe.streams.items():
            outputs = passes[stream.backbone].result()
            if stream.output not in outputs:
                raise ModelError(f"{stream.backbone.name}: gives no {stream.output}, for {name}")
            streams[name] = outputs[stream.output]
        if isinstance(frames := next(iter(footage.frames.values())), Keyframes):
            streams["times"] = frames.times
            if tower := self.recipe.pictures:
                streams |= picture_streams(
                    frames, streams["appearance"], partial(self._pass, tower)
                )
        return Features(footage.start, footage.end, streams, footage.warning)


def _resized(pixels: Array, size: int) -> Array:
    if pixels.shape[1] == size:
        return pixels
    from PIL import Image

    bilinear = Image.Resampling.BILINEAR
    return np.array([Image.fromarray(frame).resize((size, size), bilinear) for frame in pixels])
