"""The training loop."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

import torch
from accelerate import Accelerator
from torch.optim.swa_utils import AveragedModel

from clipsay.errors import TrainingError
from clipsay.models.captioner import Batch, Captioner, Tensors
from clipsay.models.loading import save_captioner
from clipsay.progress import notice, track
from clipsay.runtime.network import group, ports
from clipsay.training.config import Schedule
from clipsay.training.examples import Example, collate, plan_epoch
from clipsay.training.run import Record, Run


class Learner:
    """A captioner, its optimiser, and the moving average of its weights."""

    def __init__(self, captioner: Captioner, schedule: Schedule, accelerator: Accelerator) -> None:
        self._schedule, self._accelerator = schedule, accelerator
        captioner.to(accelerator.device)
        self._average = AveragedModel(captioner, multi_avg_fn=self._blend)
        optimiser = torch.optim.AdamW(
            captioner.parameters(),
            schedule.learning_rate,
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        self._captioner = captioner
        self._model, self._optimiser = accelerator.prepare(captioner, optimiser)

    @property
    def best_guess(self) -> Captioner:
        """The weights to validate and keep."""
        averaged: Captioner = self._average.module  # type: ignore[assignment]
        return averaged if self._schedule.averaging else self._captioner

    def step(self, batch: Batch) -> dict[str, float]:
        terms = self._model.train()(batch)
        loss = sum(terms.values())
        if not loss.isfinite():
            raise TrainingError("the loss is not a number; the last whole epoch is kept")
        self._accelerator.backward(loss)
        self._accelerator.clip_grad_norm_(self._model.parameters(), self._schedule.gradient_clip)
        self._optimiser.step()
        self._optimiser.zero_grad()
        if self._schedule.averaging:
            self._average.update_parameters(self._captioner)
        return {name: term.item() for name, term in terms.items()}

    def _blend(self, averages: list[torch.Tensor], weights: list[torch.Tensor], count: int) -> None:
        # The average is short at first, so that a brief run is not held back by its random start.
        decay = min(self._schedule.averaging, (1 + int(count)) / (10 + int(count)))
        torch._foreach_lerp_(averages, weights, 1 - decay)

    def state(self) -> Tensors:
        moments = {
            f"{index}.{name}": value
            for index, values in self._optimiser.state_dict()["state"].items()
            for name, value in values.items()
        }
        weights, average = self._captioner.state_dict(), self._average.state_dict()
        return ports("weights", weights) | ports("average", average) | ports("moments", moments)

    def load(self, state: Tensors) -> None:
        self._captioner.load_state_dict(group("weights", state))
        self._average.load_state_dict(group("average", state))
        moments = group("moments", state)
        by_index = {int(i): group(i, moments) for i in {key.split(".")[0] for key in moments}}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": by_index})


def fit(
    captioner: Captioner,
    examples: Sequence[Example],
    validate: Callable[[Captioner], float],
    schedule: Schedule,
    run: Run,
    accelerator: Accelerator,
) -> None:
    """Trains from where `run` stopped, and leaves the best model by `validate` in its folder."""
    learner = Learner(captioner, schedule, accelerator)
    state, log = run.restore()
    if log:
        learner.load(state)
        notice(f"Resuming after epoch {len(log)}.")
    while len(log) < schedule.epochs and len(log) - _best_epoch(log) < schedule.patience:
        epoch, started = len(log) + 1, time.monotonic()
        # Seeded afresh, so that a resumed run draws what an unbroken one would.
        torch.manual_seed(hash((schedule.seed, epoch)))
        steps = plan_epoch(examples, schedule, epoch)
        totals: Counter[str] = Counter()
        for step in track(steps, f"Epoch {epoch}", len(steps)):
            totals.update(learner.step(collate(step, captioner.config, accelerator.device)))
        losses = {name: total / len(steps) for name, total in totals.items()}
        cider = validate(learner.best_guess)
        log.append(
            {"epoch": epoch, **losses, "cider": cider, "seconds": time.monotonic() - started}
        )
        if _best_epoch(log) == epoch:
            save_captioner(learner.best_guess, run.folder)
        run.save(learner.state(), log)
        notice(f"Epoch {epoch}: loss {sum(losses.values()):.2f}, validation CIDEr {cider:.1f}")
    run.finish(log)
    notice(f"{run.folder}: kept epoch {_best_epoch(log)}.")


def _best_epoch(log: list[Record]) -> int:
    return int(max(log, key=lambda record: record["cider"])["epoch"]) if log else 0
