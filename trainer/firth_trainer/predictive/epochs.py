"""Runs a learner over a corpus: shuffled pieces on all threads, at a rate that falls in a straight line."""

import itertools
import logging
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from firth.errors import InputError, option
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel
from firth_trainer.corpus.encoded import IdFile, Piece
from firth_trainer.predictive.checkpoint import Checkpoint
from firth_trainer.predictive.plan import Plan
from firth_trainer.predictive.words import Learner

log = logging.getLogger(__name__)
LONGEST_PIECE, SHORTEST_PIECE = 1 << 16, 1 << 12  # ids
LAST_RATE = 0.002  # of the first
DIVERGED = 5  # times the loss of a model that knows nothing


class Job(NamedTuple):
    number: int
    epoch: int
    piece: Piece
    rate: float


def piece_size(plan: Plan, ids: int) -> int:
    """Some milliseconds of work, and many pieces to an epoch. A power of two, so that pairs stay whole."""
    cost = max(1, plan.dim * plan.window * (plan.negative + 1) // 10_000)
    return 1 << max(SHORTEST_PIECE, min(LONGEST_PIECE // cost, ids // 16)).bit_length() - 1


def run_epochs(
    learner: Learner,
    ids: IdFile,
    plan: Plan,
    threads: int,
    checkpoint: Checkpoint | None = None,
    interval: float = 0,
    label: str = "Training",
) -> list[float]:
    """Gives the mean loss of each epoch. `checkpoint` is resumed from, and saved every `interval` seconds."""
    pieces = ids.pieces(piece_size(plan, len(ids)))
    done, losses = np.zeros(1, np.int64), np.zeros((plan.epochs, 2))  # jobs; sums and counts
    state = learner.weights | {"done": done, "losses": losses}
    if checkpoint and checkpoint.path.exists():
        checkpoint.restore(state)
        log.info("Resuming at %.0f%%.", 100 * done[0] / len(pieces) / plan.epochs)
    jobs = itertools.islice(_jobs(pieces, plan), int(done[0]), None)

    def work(job: Job) -> tuple[Job, float, int]:
        random = np.random.Generator(np.random.SFC64([plan.seed, job.number]))
        return job, *learner.learn(
            ids.read(job.piece.start, job.piece.stop), job.rate, random, job.piece.text
        )

    left = len(ids) * (plan.epochs - done[0] / len(pieces))
    with Progress(label, left, "words") as progress, threadpool_limits(1, "blas"):
        while done[0] < len(pieces) * plan.epochs:
            for job, loss, predictions in in_parallel(work, _for_a_while(jobs, interval), threads, ahead=3):
                done += 1
                losses[job.epoch] += loss, predictions
                check_loss(plan, job.epoch, loss, predictions, learner.untrained_loss)
                mean = losses[job.epoch, 0] / max(1, losses[job.epoch, 1])
                progress.advance(job.piece.stop - job.piece.start, f"epoch {job.epoch + 1}, loss {mean:.3f}")
            if checkpoint and done[0] < len(pieces) * plan.epochs:
                checkpoint.save(state)
    return [round(loss / count, 4) for loss, count in losses.tolist() if count]


def _jobs(pieces: list[Piece], plan: Plan) -> Iterator[Job]:
    random, numbers = np.random.default_rng(plan.seed), itertools.count()
    for epoch in range(plan.epochs):
        for place, number in zip(random.permutation(len(pieces)), numbers, strict=False):
            yield Job(number, epoch, pieces[place], rate_at(plan, number / (len(pieces) * plan.epochs)))


def _for_a_while(jobs: Iterator[Job], seconds: float) -> Iterator[Job]:
    end = time.monotonic() + (seconds or math.inf)
    for job in jobs:
        yield job
        if time.monotonic() >= end:
            return


def rate_at(plan: Plan, share_done: float) -> float:
    return plan.rate * max(1 - share_done, LAST_RATE)


def check_loss(plan: Plan, epoch: int, loss: float, predictions: int, untrained_loss: float) -> None:
    """Stop a run that has diverged. `loss` is a sum, and epochs count from 0."""
    if loss <= DIVERGED * untrained_loss * max(predictions, 20):  # a few predictions can be bad by luck
        return
    mean = loss / max(predictions, 1)
    reached = (
        f"rose to {mean:.3g}, from {untrained_loss:.3g} at the start" if math.isfinite(loss) else "overflowed"
    )
    raise InputError(
        f"Training diverged in epoch {epoch + 1}: the loss {reached}. "
        f"The learning rate, {plan.rate:g}, is too high. Try {option('rate', min(plan.rate / 4, 0.025))}."
    )
