"""Trains the adapter with which the checker answers its questions. Run calibrate.py next.

    python tools/train_checker.py DATA PACKAGES WORK

The questions are the labelled phrases, and some from the research clips' references, which teach
it the loose words that people use. The clips in labels/drafts.jsonl are left for calibration.
"""

import random
from os.path import commonprefix

import numpy as np
import torch
from labelled import arguments, from_references, labelled, labelled_phrases, references, scenes
from safetensors.torch import save

from clipsay.backbones.graphs import Engine
from clipsay.checking.checker import RECIPE, VlmChecker
from clipsay.checking.evidence import ADAPTER, ANSWERS, question
from clipsay.models.folder import BUNDLED, ModelFolder
from clipsay.models.vlm.network import IGNORED, Adapters
from clipsay.progress import track
from clipsay.text.vocabulary import END, PAD
from clipsay.training.examples import Example, collate

CLIPS_A_STEP, RATE = 2, 8e-4


class Answers(Adapters):
    """Each caption is a question and its one-token answer, and only the answer is scored."""

    def packed(self, captions):
        rows = [[token for token in row if token not in (END, PAD)] for row in captions]
        rows = [row for row in rows if row]
        shared = commonprefix(rows)  # noqa: RUF071
        packed = [(token, IGNORED, place, 0) for place, token in enumerate(shared)]
        for number, (*asked, answer) in enumerate(rows, 1):
            for place in range(len(shared), len(asked)):
                target = answer if place == len(asked) - 1 else IGNORED
                packed.append((asked[place], target, place, number))
        return packed


def train(examples, chance):
    config = ModelFolder.open(BUNDLED).config
    torch.manual_seed(0)
    network = Answers(config.model_copy(update={"network": type(config.network)()}))
    optimiser = torch.optim.AdamW(network.default.parameters(), RATE, (0.9, 0.99), fused=True)
    examples = chance.sample(examples, len(examples))
    starts, losses = range(0, len(examples), CLIPS_A_STEP), []
    for step, at in enumerate(track(starts, "Training", len(starts))):
        optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / 15, 1 - step / len(starts))
        batch = collate(examples[at : at + CLIPS_A_STEP], config, torch.device("cpu"))
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            loss = network(batch)["caption"]
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.default.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if len(losses) % 25 == 0:
            print(f"step {len(losses)}: loss {np.mean(losses[-25:]):.3f}", flush=True)
    return {name: weights.half() for name, weights in network.default.state_dict().items()}


def questions(data, packages, work, chance):
    """For each training video, its true phrases and its false ones."""
    held_out = {row["video"] for row in labelled("drafts", data, packages, work)}
    asked = {v: own for v, own in labelled_phrases(data, packages, work) if v not in held_out}
    said = {
        video: captions for video, captions in references(data, "train").items() if video in asked
    }
    for video, more in from_references(said, 2, chance):
        asked[video] = [own + added for own, added in zip(asked[video], more, strict=True)]
    return asked


def example(scene, phrases, encode):
    answered = {
        question(phrase): answer
        for own, answer in reversed([*zip(phrases, ANSWERS, strict=True)])
        for phrase in own
    }
    tokens = [encode(text) + encode(answer) for text, answer in answered.items()]
    return Example(lambda: {"pictures": scene.pictures}, tokens)


def main():
    chance, encode = random.Random(0), VlmChecker(RECIPE, Engine()).language.encode
    asked = questions(*arguments(__doc__), chance)
    examples = [example(scene, asked[video], encode) for video, scene in scenes(asked)]
    ADAPTER.write_bytes(save(train(examples, chance)))


if __name__ == "__main__":
    main()
