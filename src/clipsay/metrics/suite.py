"""Every metric behind one interface: statistics for each clip, and scores from their sum."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from clipsay.metrics import bleu, cider
from clipsay.metrics.ngrams import Floats, References, Sentences
from clipsay.metrics.significance import Score
from clipsay.storage import cache_key
from clipsay.text.tokens import Tokeniser, tokeniser_for


@dataclass(frozen=True)
class ReferenceSet:
    """What predictions are scored against. Each form of it is made once, and only if needed."""

    captions: Sequence[Sequence[str]]
    corpus: Sequence[Sequence[str]] | None = None  # For CIDEr's document frequencies.
    vectors: Path | None = None  # For COAHA.
    forced_tokeniser: Tokeniser | None = None  # Else the one that the references call for.

    @cached_property
    def tokeniser(self) -> Tokeniser:
        return self.forced_tokeniser or tokeniser_for(self.captions)

    @cached_property
    def lines(self) -> list[list[str]]:
        return self._tokenized(self.captions)

    @cached_property
    def references(self) -> References:
        return References(self.lines)

    @cached_property
    def corpus_references(self) -> References | None:
        return None if self.corpus is None else References(self._tokenized(self.corpus))

    def _tokenized(self, clips: Sequence[Sequence[str]]) -> list[list[str]]:
        return [list(map(self.tokeniser, clip)) for clip in clips]


@dataclass(frozen=True)
class System:
    """One prediction for each clip."""

    captions: Sequence[str]
    _sentences: dict[Tokeniser, Sentences] = field(default_factory=dict, compare=False)

    def sentences(self, tokeniser: Tokeniser) -> Sentences:
        if tokeniser not in self._sentences:
            self._sentences[tokeniser] = Sentences(list(map(tokeniser, self.captions)))
        return self._sentences[tokeniser]


@dataclass(frozen=True)
class Measurement:
    rows: Floats  # Each clip's statistics, which add up to those of any set of clips.
    score: Score  # From statistics to one column for each of the metric's keys.
    signature: str
    words: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)  # For each clip.
    by_overlap: Mapping[float, Sequence[float]] = field(default_factory=dict)  # Of segments.


@dataclass(frozen=True)
class Metric:
    labels: Mapping[str, str]  # From each key in the results to its name in a table.
    measure: Callable[[System, ReferenceSet], Measurement]


def averaged(
    each: Floats | Sequence[Sequence[float]], signature: str, **words: Sequence[Sequence[str]]
) -> Measurement:
    """For a metric whose corpus score is the mean of its clips' scores."""
    rows = np.column_stack([each, np.ones(len(each))])
    return Measurement(rows, lambda totals: totals[..., :-1] / totals[..., -1:], signature, words)


def _bleu(system: System, truth: ReferenceSet) -> Measurement:
    rows = bleu.statistics(system.sentences(truth.tokeniser), truth.references)
    return Measurement(rows, bleu.scores, "closest")


def _meteor(system: System, truth: ReferenceSet) -> Measurement:
    from clipsay.metrics.meteor.scoring import scores, statistics

    rows = statistics(system.sentences(truth.tokeniser).lines, truth.lines)
    return Measurement(rows, lambda totals: scores(totals)[..., None], "1.5,en,norm")


def _rouge(system: System, truth: ReferenceSet) -> Measurement:
    from clipsay.metrics.rouge import BETA, statistics

    each = statistics(system.sentences(truth.tokeniser).lines, truth.lines)
    return averaged(each, f"L,beta={BETA}")


def _cider(system: System, truth: ReferenceSet) -> Measurement:
    corpus = truth.corpus_references
    each = cider.Cider(truth.references, corpus).statistics(system.sentences(truth.tokeniser))
    source = (
        "references" if corpus is None else cache_key(str(corpus.sizes.tolist()), *corpus.lines)
    )
    return averaged(each, cider.signature(source[:10]))


def _coaha(system: System, truth: ReferenceSet) -> Measurement:
    from clipsay.metrics.coaha import coaha, signature

    clips = coaha(system.captions, truth.captions, truth.vectors)
    return averaged(
        [(clip.oh, clip.ah, clip.coaha) for clip in clips],
        signature(truth.vectors),
        hallucinated_objects=[clip.objects for clip in clips],
        hallucinated_actions=[clip.actions for clip in clips],
    )


def _faithfulness(system: System, truth: ReferenceSet) -> Measurement:
    from clipsay.metrics.faithfulness import faithfulness, signature

    clips = faithfulness(system.captions, truth.captions)
    return averaged(
        [(clip.faithfulness, clip.coverage) for clip in clips],
        signature(),
        unsupported=[clip.unsupported for clip in clips],
        missing=[clip.missing for clip in clips],
    )


METRICS = {
    "bleu": Metric({f"bleu{n}": f"BLEU-{n}" for n in (1, 2, 3, 4)}, _bleu),
    "meteor": Metric({"meteor": "METEOR"}, _meteor),
    "rouge": Metric({"rouge_l": "ROUGE-L"}, _rouge),
    "cider": Metric({"cider": "CIDEr-D"}, _cider),
    "coaha": Metric({"oh": "OH", "ah": "AH", "coaha": "COAHA"}, _coaha),
    "faithfulness": Metric({"faithfulness": "Faithfulness", "coverage": "Coverage"}, _faithfulness),
}
SEGMENT_LABELS = {"precision": "Segment precision", "recall": "Segment recall"}
LABELS = {key: label for metric in METRICS.values() for key, label in metric.labels.items()}
LABELS |= SEGMENT_LABELS
