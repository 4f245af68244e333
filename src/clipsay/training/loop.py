"""The training loop."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list

from clipsay.models.captioner import Captioner
from clipsay.models.loading import save_captioner
from clipsay.progress import notice, track
from clipsay.training.config import Schedule
from clipsay.training.examples import Example, collate, plan_epoch
from clipsay.training.learner import Learner
from clipsay.training.run import Record, Run


def fit(
    captioner: Captioner,
    examples: Sequence[Example],
    validate: Callable[[Captioner], float],
    schedule: Schedule,
    run: Run,
    accelerator: Accelerator,
    trusted_after: int = 0,
) -> None:
    """Trains from where `run` stopped, and leaves the best model by `validate` in its folder.

    Until `trusted_after` steps are done, each epoch replaces the last, whatever its score.
    """
    learner, leads = Learner(captioner, schedule, accelerator), accelerator.is_main_process
    state, log = run.restore()
    if log:
        learner.load(state)
    del state
    accelerator.wait_for_everyone()
    if leads:
        run.begin()
        accelerator.init_trackers("clipsay")
        if log:
            notice(f"Resuming after epoch {len(log)}.")

    def best_epoch() -> int:
        trusted = [record for record in log if record["steps"] >= trusted_after]
        return int(max(trusted, key=lambda r: r["cider"])["epoch"]) if trusted else len(log)

    while len(log) < schedule.epochs and len(log) - best_epoch() < schedule.patience:
        started = time.monotonic()
        record = _learn_epoch(learner, examples, schedule, log, accelerator)
        [cider] = broadcast_object_list([validate(learner.best_guess) if leads else None])
        log.append(record := record | {"cider": cider, "seconds": time.monotonic() - started})
        if leads:
            if best_epoch() == len(log):
                save_captioner(learner.best_guess, run.folder)
            run.save(learner.state(), log)
            accelerator.log(record, step=len(log))
            notice(f"Epoch {len(log)}: loss {record['loss']:.2f}, validation CIDEr {cider:.1f}")
    if leads:
        run.finish(log)
        notice(f"{run.folder}: kept epoch {best_epoch()}.")


def _learn_epoch(
    learner: Learner,
    examples: Sequence[Example],
    schedule: Schedule,
    log: Sequence[Record],
    accelerator: Accelerator,
) -> Record:
    """Gives the mean of each term over the steps that had it."""
    epoch, captioner = len(log) + 1, learner.best_guess
    process, processes = accelerator.process_index, accelerator.num_processes
    # Seeded afresh, so that a resumed run draws what an unbroken one would.
    torch.manual_seed(hash((schedule.seed, epoch, process)))
    steps = plan_epoch(examples, schedule, epoch, captioner.uncaptioned_share, processes)
    terms = defaultdict(list)
    for step in steps if process else track(steps, f"Epoch {epoch}", len(steps)):
        batch = collate(step[process::processes], captioner.config, accelerator.device)
        for name, value in learner.step(batch, epoch).items():
            terms[name].append(value)
    done = len(steps) + (log[-1]["steps"] if log else 0)
    return {"epoch": epoch, "steps": done} | {name: fmean(each) for name, each in terms.items()}
