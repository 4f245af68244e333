"""The peer: SmolVLM2 as it comes, in full precision. It prints a JSON line for each video.

    python benchmarks/smolvlm.py VIDEO... [--frames N] [--model NAME]

Its processor needs torchvision, so give it an environment of its own:

    pip install torch torchvision transformers av num2words pillow
"""

import argparse
import json
import time

import av
import numpy as np
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.video_utils import VideoMetadata

REQUEST = [
    {"type": "video"},
    {"type": "text", "text": "Describe this video in one short sentence."},
]
MOST_FRAMES, MOST_TOKENS = 64, 30


class Peer:
    def __init__(self, name):
        self.model = AutoModelForImageTextToText.from_pretrained(name, dtype="float32")
        self.processor = AutoProcessor.from_pretrained(name)

    def caption(self, video, count):
        """From `count` evenly spaced frames, or else from its own rate of one a second."""
        with av.open(video) as container:
            fps, decoded = (
                float(container.streams.video[0].average_rate),
                [*container.decode(video=0)],
            )
        seconds = len(decoded) / fps
        count = count or int(np.clip(round(seconds), 1, MOST_FRAMES))
        chosen = [(2 * n + 1) * len(decoded) // (2 * count) for n in range(count)]
        inputs = self.processor(
            text=self.processor.apply_chat_template(
                [{"role": "user", "content": REQUEST}], add_generation_prompt=True
            ),
            videos=[[np.array([decoded[n].to_ndarray(format="rgb24") for n in chosen])]],
            video_metadata=[
                VideoMetadata(len(decoded), fps, duration=seconds, frames_indices=chosen)
            ],
            do_sample_frames=False,
            return_tensors="pt",
        )
        [tokens] = self.model.generate(**inputs, do_sample=False, max_new_tokens=MOST_TOKENS)
        answer = tokens[inputs.input_ids.shape[1] :]
        return self.processor.decode(answer, skip_special_tokens=True).strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--frames", type=int)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM2-500M-Video-Instruct")
    options = parser.parse_args()
    peer = Peer(options.model)
    for video in options.videos:
        started = time.perf_counter()
        record = {"video": video, "caption": peer.caption(video, options.frames)}
        print(json.dumps(record | {"seconds": time.perf_counter() - started}), flush=True)


if __name__ == "__main__":
    main()
