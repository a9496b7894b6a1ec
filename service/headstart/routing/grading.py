"""Tells whether labelers changed given predictions, whichever ones they opened."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

import numpy as np

from headstart.analysis.scored import Status
from headstart.analysis.untouched import untouched
from headstart.labelstudio.editor import as_seen
from headstart.labelstudio.opened import find_opened
from headstart.labelstudio.reading import Image, Reading, compare, measure_images
from headstart.labelstudio.tasks import Prediction, Task
from headstart.routing.audit import State
from headstart.routing.error_model import ErrorModel, features_of, fit
from headstart.scoring.arrays import Ints
from headstart.scoring.regions import regions_of
from headstart.scoring.results import Result
from headstart.scoring.thresholds import Thresholds

FEWEST_PAST, MOST_PAST = 200, 1000
_BY_A_PERSON = (Status.COMPARED, Status.NO_PREDICTION, Status.PREDICTION_UNKNOWN)


class Grader:
    def __init__(self, reading: Reading, thresholds: Thresholds, flagged: Collection[int]) -> None:
        self._reading, self._thresholds, self._flagged = reading, thresholds, list(flagged)

    def states(self, pairs: Sequence[tuple[Task, Prediction]]) -> Ints:
        """Grades each annotated task's prediction. One labeler's change makes it wrong."""
        images, owners = [], []
        for row, (task, prediction) in enumerate(pairs):
            for annotation in task.annotations or ():
                opened = find_opened(task, annotation)
                if opened.status in _BY_A_PERSON and not prediction.error:
                    both = compare(prediction, annotation, self._reading)
                    images.append(
                        Image(task, annotation, opened, Status.COMPARED, prediction, *both)
                    )
                    owners.append(row)
        states = np.full(len(pairs), State.UNVOUCHED, np.int64)
        if images:
            scored = measure_images(images).graded(self._thresholds)
            trusted = scored.images["status"] == Status.COMPARED
            trusted &= ~np.isin(scored.images["labeler"], self._flagged)
            same = untouched(scored.counts)
            for check in (_same_unscored, _same_order, self._all_shown):
                same &= np.array(list(map(check, images)))
            states[np.array(owners)[trusted]] = State.RIGHT
            states[np.array(owners)[trusted & ~same]] = State.WRONG
        return states

    def _all_shown(self, image: Image) -> bool:
        """Tells whether the editor showed every predicted result, since all would be accepted."""
        predicted = image.prediction.result or () if image.prediction else ()
        shown = as_seen(predicted, image.annotation.result or (), self._reading.controls)[0]
        return len(shown) >= len(predicted)

    def past(self, tasks: Sequence[Task]) -> ErrorModel | None:
        """Fits errors to confidence on the prelabels that labelers opened, if they are enough."""
        opened = ((task, find_opened(task, (task.annotations or ())[-1])) for task in tasks)
        pairs = [
            (task, one.prediction)
            for task, one in opened
            if one.prediction and one.status is Status.COMPARED
        ]
        states = self.states(pairs)
        features, stated = features_of([prediction for _, prediction in pairs])
        known = states != State.UNVOUCHED
        if (known & stated).sum() < FEWEST_PAST:
            return None
        return fit(features[known], states[known] == State.WRONG)


def _same_unscored(image: Image) -> bool:
    """Compares the results that have no outcome, such as relations: any difference is a change."""

    def unscored(results: Sequence[Result] | None) -> Counter[Hashable]:
        return Counter((r.type, r.from_name, r.value) for r in regions_of(results or ())[1])

    assert image.prediction
    return not image.unscored or unscored(image.prediction.result) == unscored(
        image.annotation.result
    )


def _same_order(image: Image) -> bool:
    """Compares the order of the regions that both have, which another tool may mean as data.

    The editor does not: it moves a region that is deleted and brought back. Only its regions have
    an `origin`.
    """
    assert image.prediction
    if any(result.origin for result in image.annotation.result or ()):
        return True
    predicted, drawn = (
        dict.fromkeys(result.id for result in one.result or () if result.id)
        for one in (image.prediction, image.annotation)
    )
    return [id_ for id_ in predicted if id_ in drawn] == [id_ for id_ in drawn if id_ in predicted]
