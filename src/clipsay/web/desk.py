"""What the routes ask of a model: results that name the upload, not the file that held it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from clipsay.inputs import file_clip
from clipsay.pipeline.model import Model
from clipsay.report.cards import Card, Saying, evidence_times, pieces
from clipsay.report.stills import Stills, side_for, take_stills
from clipsay.results import Caption, Failure, Results
from clipsay.video import Decoder


@dataclass(frozen=True)
class Question:
    name: str
    start: float | None = None
    end: float | None = None
    shots: bool | None = None
    brief: bool = False
    detail: bool = False
    captions: Sequence[str] = ()  # To check, in place of writing any.


class Desk:
    def __init__(self, model: Model) -> None:
        """Describes a gradient, so that no request waits for a download or a conversion."""
        self._model, self._decoder = model, Decoder()
        model.caption(np.resize(np.arange(192, dtype=np.uint8), (8, 64, 64, 3)))

    def answer(self, question: Question, path: Path) -> Results:
        start, end = question.start, question.end
        if not question.captions:
            shots, brief, detail = question.shots, question.brief, question.detail
            results = self._model.caption_all(
                path, brief=brief, detail=detail, shots=shots, start=start, end=end
            )
        else:
            clip = replace(file_clip(path, start, end), captions=tuple(question.captions))
            results = self._model.check_all([clip])
        for result in results:
            if isinstance(result, Failure):
                result = replace(result, error=result.error.replace(str(path), question.name))
            yield replace(result, video=question.name)

    def illustrate(
        self, question: Question, path: Path
    ) -> Iterator[tuple[Caption | Failure, Card]]:
        for count, result in enumerate(self.answer(question, path), 1):
            if isinstance(result, Failure):
                failed = Saying([], note=result.error)
                yield result, Card(question.name, None, None, [failed], Stills())
                continue
            said = [Saying(pieces(result.caption, result.words), result.support, result.warning)]
            clip = file_clip(path, result.start, result.end)
            stills = take_stills(self._decoder, clip, side_for(count), evidence_times(said))
            yield result, Card(question.name, result.start, result.end, said, stills)

    def close(self) -> None:
        """Ends the decoders, and so any job that is under way."""
        self._model.close()
        self._decoder.close()
