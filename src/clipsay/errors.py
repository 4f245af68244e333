"""The faults that a user can act on. Each is one line that names the input and the cause."""


class ClipsayError(Exception):
    """Base of every fault that the command reports as one line, without a traceback."""


class UsageError(ClipsayError):
    """The options contradict each other or name something that does not exist."""


class VideoError(ClipsayError):
    """A file cannot be read as a video."""


class DatasetError(ClipsayError):
    """An annotation or prediction file cannot be read, or does not fit the job."""


class CaptionError(ClipsayError):
    """A caption cannot be checked."""


class ModelError(ClipsayError):
    """A model cannot be loaded, downloaded, converted or run."""


class TrainingError(ClipsayError):
    """A run cannot start or go on."""


def first_line(message: object) -> str:
    """Of another library's error or log, for a message that must fit one line."""
    return str(message).strip().partition("\n")[0]
