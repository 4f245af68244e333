"""What the routes ask of a model: results that name the upload, not the file that held it."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from threading import Event

import numpy as np

from clipsay.errors import VideoError
from clipsay.features.extractor import Features
from clipsay.inputs import file_clip
from clipsay.models.config import Style
from clipsay.pipeline.merging import merged
from clipsay.pipeline.model import Model
from clipsay.report.cards import CaptionView, Card, evidence_times, pieces
from clipsay.report.stills import SIDE, STRIP, Still, chosen_stills, encoded, take_stills
from clipsay.results import Caption, Failure
from clipsay.video import Decoder, Sampling
from clipsay.video.recording import Recording, recording


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str
    start: float | None = None  # Of the span that is asked about.
    end: float | None = None

    def named(self, message: str) -> str:
        return message.replace(str(self.path), self.name)


@dataclass(frozen=True)
class Shot:
    """All that a check of a shot needs, once the video is gone."""

    features: Features
    stills: Sequence[Still]
    aspect: float

    @property
    def bytes(self) -> int:
        arrays = sum(stream.nbytes for stream in self.features.streams.values())
        return arrays + sum(len(still.url) for still in self.stills)


@dataclass(frozen=True)
class Update:
    """A shot has been captioned."""

    shot: Shot
    caption: Caption
    card: Card
    extends: bool  # It says the same as the shot before, and `caption` now spans both.
    recording: Recording


class CaptionService:
    def __init__(self, model: Model) -> None:
        """Describes a gradient, so that no request waits for a download or a conversion."""
        self.model, self._spare = model, Decoder()
        model.caption(np.resize(np.arange(192, dtype=np.uint8), (8, 64, 64, 3)))

    @property
    def checks_own_features(self) -> bool:
        """The papers' models see a video otherwise than the checker does."""
        return self.model.clip_checker.checker.recipe == self.model.folder.config.recipe

    def caption(
        self, upload: Upload, shots: bool | None, brief: bool, detail: bool
    ) -> list[Caption | Failure]:
        results = self.model.caption_all(
            upload.path, brief=brief, detail=detail, shots=shots, start=upload.start, end=upload.end
        )
        return _named(results, upload)

    def check(self, upload: Upload, captions: Sequence[str]) -> list[Caption | Failure]:
        clip = replace(file_clip(upload.path, upload.start, upload.end), captions=tuple(captions))
        return _named(self.model.check_all([clip]), upload)

    @contextmanager
    def own_decoder(self) -> Iterator[Decoder]:
        """Closing it stops no other upload. One is kept between uses, as it is slow to start."""
        decoder, self._spare = self._spare, Decoder()
        try:
            yield decoder
        finally:
            self._spare.close()
            self._spare = decoder

    def caption_shots(
        self,
        upload: Upload,
        style: Style,
        decoder: Decoder,
        previous: Caption | None,
        its_shots: Sequence[Shot],
    ) -> Generator[Update, None, None]:
        """The pipeline's steps, a shot at a time. `caption_clips` would hold a caption back for
        its batch and until the next one differs, and it keeps no frames.

        `previous` is the last caption before `upload.start`, which the next shot may extend.
        """
        last = [previous] if previous else []
        stills = _stills(its_shots)
        facts, clip = None, file_clip(upload.name)
        for shot in self._shots(upload, decoder):
            facts = facts or recording(str(upload.path))  # Only now that the decoder survived it.
            *earlier, latest = merged(last + self.model.describe([(clip, shot.features)], style))
            assert isinstance(latest, Caption)
            extends, last = bool(last) and not earlier, [latest]
            stills = [*stills, *shot.stills] if extends else [*shot.stills]
            yield Update(shot, latest, _card(latest, stills, shot.aspect), extends, facts)

    def check_shots(self, shots: Sequence[Shot], caption: str, gone: Event) -> Card:
        checker = self.model.clip_checker
        parts = takewhile(lambda _: not gone.is_set(), (shot.features for shot in shots))
        [checked] = checker.check(parts, [checker.checker.claim(caption)])
        return _card(checked, _stills(shots), shots[0].aspect)

    def check_upload(self, upload: Upload, caption: str, decoder: Decoder) -> Card:
        [checked] = self.check(upload, [caption])
        if isinstance(checked, Failure):
            raise VideoError(checked.error)
        said, clip = _sayings(checked), file_clip(upload.path, checked.start, checked.end)
        stills = take_stills(decoder, clip, SIDE, evidence_times(said))
        return Card(upload.name, checked.start, checked.end, said, stills)

    def close(self) -> None:
        self.model.close()
        self._spare.close()

    def _shots(self, upload: Upload, decoder: Decoder) -> Iterator[Shot]:
        """One decoding gives both the model's frames and the page's."""
        recipe = self.model.folder.config.recipe
        shown = recipe.samplings[0] if recipe.keyframes else Sampling(STRIP, SIDE)
        samplings = [*dict.fromkeys([*recipe.samplings, shown])]
        aspect = take_stills(decoder, file_clip(upload.path), side=1, count=1).aspect
        for footage in decoder.shots(upload.path, samplings, upload.start):
            features = replace(self.model.reader.extractor(footage), is_shot=True)
            yield Shot(features, encoded(footage.frames[shown], aspect, SIDE), aspect)


def _named(results: Iterable[Caption | Failure], upload: Upload) -> list[Caption | Failure]:
    return [
        replace(result, video=upload.name, error=upload.named(result.error))
        if isinstance(result, Failure)
        else replace(result, video=upload.name)
        for result in results
    ]


def _stills(shots: Sequence[Shot]) -> list[Still]:
    return [still for shot in shots for still in shot.stills]


def _sayings(caption: Caption) -> list[CaptionView]:
    return [CaptionView(pieces(caption.caption, caption.words), caption.support, caption.warning)]


def _card(caption: Caption, stills: Sequence[Still], aspect: float) -> Card:
    chosen = chosen_stills(stills, evidence_times(said := _sayings(caption)), aspect)
    return Card(caption.video or "", caption.start, caption.end, said, chosen)
