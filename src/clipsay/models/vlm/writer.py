"""Draft, check, repair."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from clipsay.checking.checker import VlmChecker
from clipsay.checking.claims import Claim
from clipsay.checking.measured import describe_light_and_camera
from clipsay.features.extractor import Features
from clipsay.features.pictures import Scene
from clipsay.features.prefill import Prefill
from clipsay.models.config import Style
from clipsay.models.vlm.drafting import Drafter
from clipsay.models.vlm.repair import Checked, Repairer
from clipsay.results import Caption

_BLANKS = {
    "black": "The screen is black and blank.",
    "blank": "The screen is blank.",
    "noise": "The screen shows only noise.",
}


class VlmWriter:
    def __init__(self, drafter: Callable[[Style, bool], Drafter], checker: VlmChecker) -> None:
        """`drafter` gives a style's, with or without what a user taught it."""
        self._drafter, self._checker = drafter, checker

    def write(self, spans: Sequence[Features], style: Style) -> list[Caption]:
        scenes = [Scene.of(features.streams) for features in spans]
        said: dict[int, Checked] = {}
        groups: dict[tuple[Style, bool], list[int]] = defaultdict(list)
        for number, scene in enumerate(scenes):
            if scene.blank:
                text = _BLANKS[scene.blank]
                said[number] = Checked(text, self._checker.judge(scene, Claim.of(text)))
            else:
                groups[self._opener(scene, style)].append(number)
        for (first, is_taught), numbers in groups.items():
            drafter = self._drafter(first, is_taught)
            prefills = [drafter.read(scenes[number]) for number in numbers]
            written = self._sentences(drafter, prefills)
            if first != style:
                written = self._paragraphs(prefills, written)
            said |= zip(numbers, written, strict=True)
        return [
            Caption(None, span.start, span.end, said[n].text, *said[n].verdict.supports())
            for n, span in enumerate(spans)
        ]

    def _opener(self, scene: Scene, style: Style) -> tuple[Style, bool]:
        """Which drafter begins. The bundled paragraph goes on from the default sentence."""
        if (tuning := self._drafter(style, True).tuning) and tuning.applies(scene):
            return style, True
        return self._opener(scene, "default") if style == "detail" else (style, False)

    def _sentences(self, drafter: Drafter, prefills: Sequence[Prefill]) -> list[Checked]:
        """Where the main clause is doubtful, the model writes again without that word.

        If that fails too, another adapter tries, which errs in other ways.
        """
        repairers = [Repairer(self._checker, prefill) for prefill in prefills]
        attempts: list[list[Checked]] = [[] for _ in prefills]
        rows = list(range(len(prefills)))
        is_default = drafter.style == "default" and not drafter.tuning
        for number in range(3):
            if number == 2 and rows:
                drafter = self._drafter("brief" if is_default else "default", False)
            asked = [drafter.reread(prefills[n]) if number == 2 else prefills[n] for n in rows]
            doubted = [{w for a in attempts[n] for w in a.marked or a.unsure} for n in rows]
            for row, draft in zip(rows, drafter.drafts(asked, doubted), strict=True):
                first, *others = repairers[row].sentences(draft, strict=is_default)
                attempts[row].append(first.then(others))
            rows = [
                row
                for row in rows
                if all(each.marked for each in attempts[row])
                or (number == 0 and attempts[row][0].unsure)
            ]
        return [repairer.best(own) for repairer, own in zip(repairers, attempts, strict=True)]

    def _paragraphs(self, prefills: Sequence[Prefill], firsts: Sequence[Checked]) -> list[Checked]:
        drafter, pairs = self._drafter("detail", False), [*zip(prefills, firsts, strict=True)]
        drafts = drafter.drafts([drafter.reread(prefill, first.text) for prefill, first in pairs])
        paragraphs = []
        for (prefill, first), draft in zip(pairs, drafts, strict=True):
            repairer = Repairer(self._checker, prefill)
            further = repairer.sentences(draft, strict=True, further=True)
            others = list(filter(_is_of_the_scene, further))
            others += (
                repairer.checked(f"{text}.") for text in describe_light_and_camera(prefill.scene)
            )
            paragraphs.append(first.then(others))
        return paragraphs


def _is_of_the_scene(sentence: Checked) -> bool:
    """What the camera or the video does cannot be checked, so a draft of it is a guess."""
    verbs = (phrase for phrase in sentence.verdict.phrases if phrase.kind == "action")
    return not any(verb.noun in ("camera", "video", "clip") for verb in verbs)
