"""One step of optimisation, and all the state that it changes."""

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.optim.swa_utils import AveragedModel

from clipsay.arrays import prefixed, unprefixed
from clipsay.errors import TrainingError
from clipsay.models.network import Batch, Tensors, Trainable
from clipsay.training.config import TrainingConfig
from clipsay.training.setup import Objective

Weights = tuple[Tensor, ...] | list[Tensor]


class Trainer:
    """A network, its objective and optimiser, and the moving average of its weights."""

    def __init__(
        self, objective: Objective, schedule: TrainingConfig, accelerator: Accelerator
    ) -> None:
        network = objective.to(accelerator.device).captioner
        self._network, self._schedule, self._accelerator = network, schedule, accelerator
        self._modules = torch.nn.ModuleDict({"objective": objective})
        if schedule.averaging:
            self._average = AveragedModel(network, multi_avg_fn=self._update_average)
            self._modules["average"] = self._average
        optimiser = torch.optim.AdamW(
            [weights for weights in objective.parameters() if weights.requires_grad],
            schedule.learning_rate,
            betas=(0.9, schedule.beta2),
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        self._model, self._optimiser = accelerator.prepare(objective, optimiser)

    @property
    def averaged(self) -> Trainable:
        """The weights to validate and keep."""
        return self._average.module if self._schedule.averaging else self._network  # type: ignore[return-value]

    def step(self, batch: Batch, epoch: int) -> dict[str, float]:
        terms = self._model.train()(batch, epoch)
        loss = torch.stack([t for name, t in terms.items() if not name.endswith("_rate")]).sum()
        self._accelerator.backward(loss)
        clip = self._schedule.gradient_clip
        norm = self._accelerator.clip_grad_norm_(self._model.parameters(), clip)
        # In fp16, gradients overflow by design, and the scaler skips such a step.
        if not (loss.isfinite() and (norm.isfinite() or self._accelerator.scaler)):
            kept = f"epoch {epoch - 1} is kept" if epoch > 1 else "no epoch was finished"
            raise TrainingError(f"the loss is not a number; {kept}. Try a lower learning_rate")
        self._optimiser.step()
        self._optimiser.zero_grad()
        if self._schedule.averaging:
            self._average.update_parameters(self._network)
        return {"loss": loss.item()} | {name: term.item() for name, term in terms.items()}

    def _update_average(self, averages: Weights, weights: Weights, count: Tensor | int) -> None:
        # The average is short at first, so that a brief run is not held back by its random start.
        decay = min(self._schedule.averaging, (1 + int(count)) / (10 + int(count)))
        torch._foreach_lerp_(averages, weights, 1 - decay)

    def state(self) -> Tensors:
        moments = {
            f"{index}.{name}": value
            for index, values in self._optimiser.state_dict()["state"].items()
            for name, value in values.items()
        }
        scaler = self._accelerator.scaler.state_dict() if self._accelerator.scaler else {}
        # On a GPU, a recurrent layer's weights share one buffer, which safetensors refuses.
        weights = {name: w.cpu() for name, w in self._modules.state_dict().items()}
        scaling = {name: torch.tensor(value) for name, value in scaler.items()}
        return (
            prefixed("weights", weights)
            | prefixed("moments", moments)
            | prefixed("scaler", scaling)
        )

    def load(self, state: Tensors) -> None:
        self._modules.load_state_dict(unprefixed("weights", state))
        moments = unprefixed("moments", state)
        by_index = {int(i): unprefixed(i, moments) for i in {key.split(".")[0] for key in moments}}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": by_index})
        if self._accelerator.scaler and (scaling := unprefixed("scaler", state)):
            self._accelerator.scaler.load_state_dict({k: v.item() for k, v in scaling.items()})
