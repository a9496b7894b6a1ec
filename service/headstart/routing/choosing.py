"""Chooses the tasks to label next, and those whose confidence is worth finding out. No I/O."""

from typing import NamedTuple

import numpy as np

from headstart.analysis.stream import STREAM_SHARE, in_stream, stream_chances
from headstart.labelstudio.tasks import Prediction
from headstart.scoring.arrays import Floats, Ints


class ChosenTasks(NamedTuple):
    least_confident: Ints  # in that order
    random: Ints


def confidence_of(prediction: Prediction | None) -> float:
    """Returns a prediction's own score, else that of its least confident region, else NaN."""
    if prediction is None or prediction.error:
        return np.nan
    # Backends give an empty prediction a score of 0 for want of any other.
    if prediction.score or (prediction.score == 0 and prediction.result):
        return prediction.score
    scores = (result.score for result in prediction.result or ())
    return min((score for score in scores if score is not None), default=np.nan)


def choose(tasks: Ints, confidence: Floats, count: int) -> ChosenTasks:
    """Picks `count` tasks: one in five from the random stream, and the least confident others.

    Where too few have a confidence, random ones make up the number, from the stream first.
    """
    shuffled = np.argsort(stream_chances(tasks), kind="stable")
    tasks, confidence = tasks[shuffled], confidence[shuffled]
    stream = in_stream(tasks)
    rated = np.flatnonzero(~stream & ~np.isnan(confidence))
    from_stream = min(round(count * STREAM_SHARE), int(stream.sum()))
    least = rated[np.argsort(confidence[rated], kind="stable")[: count - from_stream]]
    return ChosenTasks(tasks[least], np.delete(tasks, least)[: count - len(least)])


def rating_order(tasks: Ints, confidence: Floats, rated_at: Floats) -> Ints:
    """Orders tasks, as positions, for when only the first can be rated again.

    Two lines take turns. One has the tasks that were least confident when last rated, and the
    other those that have waited longest, with a `rated_at` of 0 for never.
    """
    chance = stream_chances(tasks)
    by_confidence = np.lexsort((chance, confidence)).argsort().astype(float)
    by_confidence[np.isnan(confidence)] = np.inf
    by_wait = np.lexsort((chance, rated_at)).argsort()
    return np.argsort(np.minimum(by_confidence, by_wait), kind="stable")
