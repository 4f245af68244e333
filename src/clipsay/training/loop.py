"""The training loop."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list

from clipsay.models.folder import ModelFolder
from clipsay.models.network import Trainable
from clipsay.models.weights import load_network, save_network
from clipsay.progress import notice, track
from clipsay.training.config import TrainingConfig
from clipsay.training.examples import Example, collate, plan_epoch
from clipsay.training.run import Record, Run
from clipsay.training.setup import TrainingSetup
from clipsay.training.trainer import Trainer


def fit(
    setup: TrainingSetup,
    validate: Callable[[Trainable], float],
    schedule: TrainingConfig,
    run: Run,
    accelerator: Accelerator,
    trusted_after: int = 0,
) -> None:
    """Trains from where `run` stopped, and leaves the best model by `validate` in its folder.

    Until `trusted_after` steps and `min_epochs` are done, each epoch replaces the last.
    """
    state, log = run.restore()
    is_main = accelerator.is_main_process
    # Self-critical epochs are called "practice" in the settings and the log.
    practised = log[-1]["practised"] if log else 0
    trainer = _trainer(setup, schedule, accelerator, self_critical=bool(practised))
    if log:
        trainer.load(state)
    del state
    accelerator.wait_for_everyone()
    if is_main:
        run.begin()
        accelerator.init_trackers("clipsay")
        if log:
            notice(f"Resuming after epoch {len(log)}.")

    practice = min(schedule.practice, schedule.epochs // 3) if setup.self_critical else 0
    while (supervised := _is_supervised(log, schedule, practice)) or practised < practice:
        started = time.monotonic()
        if not supervised and (practised := practised + 1) == 1:
            accelerator.wait_for_everyone()
            start = trainer.averaged
            if _is_out_of_patience(log, schedule):
                start = load_network(ModelFolder.open(run.folder))
            setup.network.load_state_dict(start.state_dict())
            accelerator.free_memory()
            trainer = _trainer(setup, schedule, accelerator, self_critical=True)
        log.append(record := _train_epoch(trainer, setup.examples, schedule, log, accelerator))
        [record["cider"]] = broadcast_object_list([validate(trainer.averaged) if is_main else None])
        record |= {"seconds": time.monotonic() - started, "practised": practised}
        candidates = log[schedule.min_epochs - 1 :]
        trusted = [each for each in candidates if each["steps"] >= trusted_after] or [record]
        record["kept"] = max(trusted, key=lambda each: each["cider"])["epoch"]
        if is_main:
            if record["kept"] == len(log):
                save_network(trainer.averaged, run.folder)
            run.save(trainer.state(), log)
            accelerator.log(record, step=len(log))
            measure = "loss {loss:.2f}" if supervised else "reward {reward_rate:.2f}"
            notice(f"Epoch {{epoch}}: {measure}, validation CIDEr {{cider:.1f}}".format(**record))
    if is_main:
        run.finish(log)
        notice(f"{run.folder}: kept epoch {log[-1]['kept']}.")


def _is_supervised(log: Sequence[Record], schedule: TrainingConfig, practice: int) -> bool:
    """Whether the next epoch learns the captions themselves. Self-critical ones come after."""
    if not log:
        return True
    is_over = _is_out_of_patience(log, schedule) or len(log) >= schedule.epochs - practice
    return not (is_over or log[-1]["practised"])


def _is_out_of_patience(log: Sequence[Record], schedule: TrainingConfig) -> bool:
    return bool(len(log) - log[-1]["kept"] >= schedule.patience)


def _trainer(
    setup: TrainingSetup, schedule: TrainingConfig, accelerator: Accelerator, self_critical: bool
) -> Trainer:
    if not (self_critical and setup.self_critical):
        return Trainer(setup.objective(setup.network), schedule, accelerator)
    slower = schedule.model_copy(update={"learning_rate": schedule.practice_rate})
    return Trainer(setup.self_critical(setup.network), slower, accelerator)


def _train_epoch(
    trainer: Trainer,
    examples: Sequence[Example],
    schedule: TrainingConfig,
    log: Sequence[Record],
    accelerator: Accelerator,
) -> Record:
    """Gives the mean of each term over the steps that had it."""
    epoch, network = len(log) + 1, trainer.averaged
    process, processes = accelerator.process_index, accelerator.num_processes
    # Seeded afresh, so that a resumed run draws what an unbroken one would.
    torch.manual_seed(hash((schedule.seed, epoch, process)))
    steps = plan_epoch(examples, schedule, epoch, network.uncaptioned_share, processes)
    terms = defaultdict(list)
    for step in steps if process else track(steps, f"Epoch {epoch}", len(steps)):
        batch = collate(step[process::processes], network.config, accelerator.device)
        for name, value in trainer.step(batch, epoch).items():
            terms[name].append(value)
    done = len(steps) + (log[-1]["steps"] if log else 0)
    return {"epoch": epoch, "steps": done} | {name: fmean(each) for name, each in terms.items()}
