"""What the public calls' arguments must be, so that a wrong one is told what was expected."""

import inspect
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from clipsay.datasets import Clip
from clipsay.errors import UsageError
from clipsay.inputs import is_path
from clipsay.results import Caption

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_Test = Callable[[Any], bool]


def _is(*kinds: type) -> _Test:
    return lambda value: isinstance(value, kinds)


def _is_number(kind: type) -> _Test:
    return lambda value: isinstance(value, kind) and not isinstance(value, bool)


def _is_video(value: object) -> bool:
    if isinstance(value, str | os.PathLike):
        return is_path(value)
    if isinstance(value, list | tuple):
        return not any(isinstance(each, str | os.PathLike) for each in value)
    is_frames = isinstance(value, Iterable) and not isinstance(value, Mapping)
    return is_frames or hasattr(value, "read")


def _is_labels(value: object) -> bool:
    return isinstance(value, Sequence | set | frozenset) and all(map(_is(str), value))


def _is_dataset(value: object) -> bool:
    if isinstance(value, str) or not isinstance(value, Sequence):
        return is_path(value)
    return all(map(_is(Clip), value))


def _is_features(value: object) -> bool:
    return isinstance(value, Mapping) and all(map(is_path, value.values()))


# A name means the same in every call. `paths` and `exclude` are checked as they are read.
_KINDS: list[tuple[str, str, _Test]] = [
    ("model", "what load_model() gives", lambda value: hasattr(value, "caption_each")),
    ("video", "one video: a path, bytes, an open file or RGB frames", _is_video),
    ("caption", "a string or a Caption", _is(str, Caption)),
    ("labels", "strings, as ['person', 'car']", _is_labels),
    ("dataset", "the path of a dataset", _is_dataset),
    ("output folder videos ids", "a path", is_path),
    ("features", "a path for each stream, as {'motion': 'a.h5'}", _is_features),
    ("text prefix format split ray device precision", "a string", _is(str)),
    ("brief detail shots merge manifest cache", "True or False", _is(int, np.bool_)),
    ("start end min_length max_length", "a number of seconds", _is_number(Real)),
    ("fps", "a number of frames a second", _is_number(Real)),
    ("top per_video", "a whole number", _is_number(Integral)),
    ("beam", "a whole number, 1 or more", lambda value: _is_number(Integral)(value) and value > 0),
]
_EXPECTED = {name: (what, test) for names, what, test in _KINDS for name in names.split()}


def checked(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Raises UsageError for a missing, unknown or wrong argument, before any work is done."""
    signature = inspect.signature(call)
    parameters = signature.parameters

    @wraps(call)
    def checking(*positional: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            given = signature.bind(*positional, **named).arguments
        except TypeError as error:
            takes = ", ".join(name for name in parameters if name != "self")
            raise UsageError(f"{call.__name__}: {error}; it takes {takes}") from None
        for name, value in given.items():
            if name in _EXPECTED and value is not parameters[name].default:
                what, test = _EXPECTED[name]
                if not test(value):
                    raise UsageError(f"{name}: expected {what}, not {reprlib.repr(value)}")
        return call(*positional, **named)

    return checking
