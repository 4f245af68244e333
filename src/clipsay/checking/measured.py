"""Sentences about the light and the camera, which are measured from the frames, not asked."""

import re

from clipsay.features.pictures import Scene

_CAMERAS = {
    "still": "stays still",
    "unsteady": "is in motion",
    "left": "pans to the left",
    "right": "pans to the right",
    "up": "tilts up",
    "down": "tilts down",
    "in": "moves in closer",
    "out": "pulls back",
}
# For each of a scene's measures of light: the two levels of 255 that divide it, and the names.
_LIGHT = [
    (60, 135, ("dim", "moderate", "bright")),
    (-12, 18, ("cool", "neutral", "warm")),
    (32, 62, ("low", "medium", "strong")),
]
_LIGHTING = "The lighting is {}, with {} colors and {} contrast"
_CAMERA = "The camera {} throughout the clip"

MEASURED = re.compile(
    _LIGHTING.format(*(f"(?:{'|'.join(names)})" for _, _, names in _LIGHT))
    + "|"
    + _CAMERA.format(f"(?:{'|'.join(_CAMERAS.values())})")
)


def describe_light_and_camera(scene: Scene) -> list[str]:
    """Without their full stops. Nothing is said of a camera whose move is unclear."""
    levels = zip(scene.light.tolist(), _LIGHT, strict=True)
    light = _LIGHTING.format(
        *(names[(at > low) + (at > high)] for at, (low, high, names) in levels)
    )
    return [light, _CAMERA.format(_CAMERAS[scene.camera])] if scene.camera else [light]
