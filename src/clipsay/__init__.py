"""Say what happens in a video, and show which words the video supports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clipsay.errors import ClipsayError

if TYPE_CHECKING:
    from clipsay.metrics.evaluation import evaluate
    from clipsay.metrics.results import Evaluation
    from clipsay.outputs.subtitles import subtitles
    from clipsay.pipeline.model import Model, load_model
    from clipsay.pipeline.saving import write_captions
    from clipsay.pipeline.splitting import split
    from clipsay.report.writing import write_report
    from clipsay.results import Caption, Failure, Hit, Tag, Word

__version__ = "0.1.0"
__all__ = [
    "Caption",
    "ClipsayError",
    "Evaluation",
    "Failure",
    "Hit",
    "Model",
    "Tag",
    "Word",
    "evaluate",
    "load_model",
    "split",
    "subtitles",
    "write_captions",
    "write_report",
]

# Each name is imported on first use, so that scoring never pays for video, nor --help for either.
_HOMES: dict[str, str] = {
    "Caption": "clipsay.results",
    "Failure": "clipsay.results",
    "Hit": "clipsay.results",
    "Tag": "clipsay.results",
    "Word": "clipsay.results",
    "Model": "clipsay.pipeline.model",
    "load_model": "clipsay.pipeline.model",
    "split": "clipsay.pipeline.splitting",
    "subtitles": "clipsay.outputs.subtitles",
    "write_captions": "clipsay.pipeline.saving",
    "write_report": "clipsay.report.writing",
    "Evaluation": "clipsay.metrics.results",
    "evaluate": "clipsay.metrics.evaluation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'clipsay' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
