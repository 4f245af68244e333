"""pycocoevalcap's classes, with its arguments, results and scale, and without Java.

from clipsay.coco import Bleu, Cider, COCOEvalCap, Meteor, PTBTokenizer, Rouge
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from clipsay.errors import DatasetError
from clipsay.metrics import bleu, cider, rouge
from clipsay.metrics.meteor import scoring as meteor
from clipsay.metrics.ngrams import ORDERS, Floats, References, Sentences
from clipsay.text.tokens import tokenized

Id = TypeVar("Id")
Captions = Mapping[Any, Sequence[str]]


class PTBTokenizer:
    def tokenize(
        self, captions_for_image: Mapping[Id, Sequence[Mapping[str, Any]]]
    ) -> dict[Id, list[str]]:
        return {
            key: [tokenized(entry["caption"]) for entry in entries]
            for key, entries in captions_for_image.items()
            if entries
        }


class Bleu:
    def __init__(self, n: int = ORDERS) -> None:
        self._n = n

    def compute_score(
        self, gts: Captions, res: Captions, verbose: int = 0
    ) -> tuple[list[float], list[list[float]]]:
        """Prints nothing, whatever `verbose` says."""
        said, known = _paired(gts, res)
        rows = bleu.statistics(Sentences(said, self._n), References(known, self._n))
        return (bleu.scores(rows.sum(axis=0)) / 100).tolist(), (bleu.scores(rows).T / 100).tolist()

    def method(self) -> str:
        return "Bleu"


class Rouge:
    beta = rouge.BETA

    def calc_score(self, candidate: Sequence[str], refs: Sequence[str]) -> float:
        return self.compute_score({0: refs}, {0: candidate})[0]

    def compute_score(self, gts: Captions, res: Captions) -> tuple[float, Floats]:
        each = rouge.statistics(*_paired(gts, res), self.beta) / 100
        return each.mean(), each

    def method(self) -> str:
        return "Rouge"


class Cider:
    """`corpus`, laid out like `gts`, gives the document frequencies in place of `gts`."""

    def __init__(
        self,
        test: None = None,
        refs: None = None,
        n: int = ORDERS,
        sigma: float = cider.SIGMA,
        corpus: Captions | None = None,
    ) -> None:
        self._n, self._sigma = n, sigma
        self._corpus = None if corpus is None else References(list(corpus.values()), n)

    def compute_score(self, gts: Captions, res: Captions) -> tuple[float, Floats]:
        said, known = _paired(gts, res)
        scorer = cider.Cider(References(known, self._n), self._corpus, self._sigma)
        each = scorer.statistics(Sentences(said, self._n)) / 100
        return each.mean(), each

    def method(self) -> str:
        return "CIDEr"


class Meteor:
    def compute_score(self, gts: Captions, res: Captions) -> tuple[float, list[float]]:
        rows = meteor.statistics(*_paired(gts, res))
        return float(meteor.scores(rows.sum(axis=0))) / 100, (meteor.scores(rows) / 100).tolist()

    def method(self) -> str:
        return "METEOR"


class COCOEvalCap:
    """Scores two `pycocotools.coco.COCO` objects by every metric above. There is no SPICE."""

    def __init__(self, coco: Any, cocoRes: Any) -> None:
        self.coco, self.cocoRes = coco, cocoRes
        self.params = {"image_id": coco.getImgIds()}
        self.eval: dict[str, float] = {}
        self.imgToEval: dict[Any, dict[str, Any]] = {}
        self.evalImgs: list[dict[str, Any]] = []

    def evaluate(self) -> None:
        gts, res = (
            PTBTokenizer().tokenize({key: side.imgToAnns[key] for key in self.params["image_id"]})
            for side in (self.coco, self.cocoRes)
        )
        bleus = zip(*Bleu().compute_score(gts, res), strict=True)
        results: dict[str, Any] = {f"Bleu_{n}": result for n, result in enumerate(bleus, 1)}
        results["METEOR"] = Meteor().compute_score(gts, res)
        results["ROUGE_L"] = Rouge().compute_score(gts, res)
        results["CIDEr"] = Cider().compute_score(gts, res)
        self.eval = {name: score for name, (score, _) in results.items()}
        self.imgToEval = {
            key: {"image_id": key} | {name: each[index] for name, (_, each) in results.items()}
            for index, key in enumerate(gts)
        }
        self.evalImgs = list(self.imgToEval.values())


def _paired(gts: Captions, res: Captions) -> tuple[list[str], list[Sequence[str]]]:
    """Predictions and references in the order of `gts`."""
    if not gts:
        raise DatasetError("gts has no clips")
    faults = {
        "are in only one of gts and res": [k for k in {**gts, **res} if (k in gts) != (k in res)],
        "need a list of references": [k for k, v in gts.items() if isinstance(v, str) or not v],
        "need a list of one caption": [
            k for k, v in res.items() if isinstance(v, str) or len(v) != 1
        ],
    }
    for fault, keys in faults.items():
        if keys:
            raise DatasetError(f"{len(keys)} ids {fault}: {', '.join(map(repr, keys[:3]))}")
    return [res[key][0] for key in gts], list(gts.values())
