"""Runs a learner over a corpus: shuffled pieces on all threads, at a rate that falls in a straight line."""

import itertools
import logging
import math
import time
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from firth.errors import InputError, option
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel
from firth_trainer.corpus.encoded import IdFile, Piece
from firth_trainer.predictive.checkpoint import Checkpoint
from firth_trainer.predictive.language_model import LanguageModel
from firth_trainer.predictive.plan import Plan
from firth_trainer.predictive.words import WordLearner

log = logging.getLogger(__name__)
Learner = WordLearner | LanguageModel
Job = tuple[int, Piece]  # The number counts on through all the epochs.
LONGEST_PIECE, SHORTEST_PIECE = 1 << 16, 1 << 12  # ids
LAST_RATE = 0.002  # The rate stops falling at this share of the first.
DIVERGED = 5  # A run is stopped at this many times the loss of guessing.


def piece_size(plan: Plan, ids: int) -> int:
    """Pieces take milliseconds, and an epoch has many. The size is a power of two, so pairs stay whole."""
    cost = max(1, plan.dim * plan.window * (plan.negative + 1) // 10_000)
    return 1 << max(SHORTEST_PIECE, min(LONGEST_PIECE // cost, ids // 16)).bit_length() - 1


def run_epochs(
    learner: Learner, ids: IdFile, plan: Plan, threads: int, checkpoint: Checkpoint, interval: float
) -> dict[str, float]:
    """Returns the losses. `checkpoint` is resumed from, and saved every `interval` seconds."""
    pieces, random = ids.pieces(piece_size(plan, len(ids))), np.random.default_rng(plan.seed)
    total = len(pieces) * plan.epochs
    done, losses = np.zeros(1, np.int64), np.zeros((plan.epochs, 2))  # An epoch's loss is a sum and a count.
    state = learner.weights | {"done": done, "losses": losses}
    if checkpoint.path.exists():
        checkpoint.restore(state)
        log.info("Resuming at %.0f%%.", 100 * done[0] / total)
    shuffled = (pieces[place] for _ in range(plan.epochs) for place in random.permutation(len(pieces)))
    jobs = itertools.islice(enumerate(shuffled), int(done[0]), None)

    def work(job: Job) -> tuple[int, float, int]:
        number, (start, stop, text) = job
        own = np.random.Generator(np.random.SFC64([plan.seed, number]))
        return stop - start, *learner.learn(ids.read(start, stop), rate_at(plan, number / total), own, text)

    left = len(ids) * (plan.epochs - done[0] / len(pieces))
    with Progress("Training", left, "words") as progress, threadpool_limits(1, "blas"):
        while done[0] < total:
            for size, loss, predictions in in_parallel(work, _for_a_while(jobs, interval), threads, ahead=3):
                epoch = int(done[0]) // len(pieces)
                done += 1
                losses[epoch] += loss, predictions
                check_loss(plan, epoch, loss, predictions, learner.untrained_loss)
                mean = losses[epoch, 0] / max(1, losses[epoch, 1])
                progress.advance(size, f"epoch {epoch + 1}, loss {mean:.3f}")
            if done[0] < total:
                checkpoint.save(state)
    return first_and_last(losses.tolist())


def first_and_last(losses: list[list[float]]) -> dict[str, float]:
    """The mean losses for a model's history, from the sum and the count of each epoch or round."""
    if not (means := [round(loss / count, 4) for loss, count in losses if count]):
        raise InputError(f"Subsampling left nothing to learn from. Give more text, or {option('sample', 0)}.")
    return {"first_loss": means[0], "last_loss": means[-1]}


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
    if loss <= DIVERGED * untrained_loss * max(predictions, 20):  # A few predictions can be bad by luck.
        return
    mean = loss / max(predictions, 1)
    reached = (
        f"rose to {mean:.3g}, from {untrained_loss:.3g} at the start" if math.isfinite(loss) else "overflowed"
    )
    raise InputError(
        f"Training diverged in epoch {epoch + 1}: the loss {reached}. "
        f"The learning rate, {plan.rate:g}, is too high. Try {option('rate', min(plan.rate / 4, 0.025))}."
    )
