"""A conversation about a clip, laid out as SmolVLM2 was trained on video."""

END = "<end_of_utterance>"

_MARK = "<fake_token_around_image>"


def opening(pictures: int) -> str:
    """It depends on nothing else, so it is read once for all clips."""
    count = ("one", "two")[pictures - 1]
    return (
        f"<|im_start|>User: You are provided the following series of {count} frames from a "
        f"0:00:08 [H:MM:SS] video.\n\nFrame from 00:01:{_MARK}<global-img>"
    )


def after_each(pictures: int) -> list[str]:
    """The text that follows each picture."""
    return [f"{_MARK}\nFrame from 00:05:{_MARK}<global-img>", f"{_MARK}\n\n"][-pictures:]


def turn(question: str) -> str:
    return f"{question}{END}\nAssistant:"
