"""Evidence from annotations made with no prelabels, on tasks that both models have predicted."""

from collections import Counter
from functools import cached_property

import numpy as np

from headstart.analysis.best_cutoff import CrossFitted
from headstart.analysis.interval import Estimate
from headstart.analysis.scored import Status
from headstart.analysis.student import student
from headstart.core.projects import reading_of
from headstart.gateway.two_arms import ENOUGH, always_valid_z
from headstart.labelstudio.client import LabelStudioError
from headstart.labelstudio.opened import all_predictions
from headstart.labelstudio.reading import Image, Reading, measure_images, read_images
from headstart.labelstudio.tasks import Task, seconds
from headstart.report.comparing.at_cutoffs import ProjectGrader
from headstart.report.comparing.findings import EXAMPLES, Evidence, ModelFigures, ahead
from headstart.report.fixed_model import GradedTasks, fetch_tasks
from headstart.scoring.arrays import Bools, Ints
from headstart.text import counted

MOST_TASKS = 2000


class FromScratch:
    """A project's latest tasks that were labeled with no prelabels, with their predictions."""

    def __init__(self, grader: ProjectGrader) -> None:
        self._grader, self.notices = grader, list[str]()
        selection = grader.selection.trusted()
        own = selection.scored.images[
            selection.matching & (selection.status == Status.NO_PREDICTION)
        ]
        self._annotations = set(own["annotation"].tolist())
        self.ids = list(dict.fromkeys(own["task"][np.argsort(-own["annotated_at"])].tolist()))
        if self.ids[MOST_TASKS:]:
            del self.ids[MOST_TASKS:]
            self.notices.append(
                f"Of the tasks with no prelabels, the last {MOST_TASKS:,} were read."
            )

    @cached_property
    def tasks(self) -> list[Task]:
        try:
            found = fetch_tasks(self._grader.service, self._grader.project.project_id, self.ids)
        except LabelStudioError as error:
            self.notices.append(f"The tasks with no prelabels could not be read. {error}")
            return []
        return [task for task in found if task.annotations]

    @cached_property
    def versions(self) -> Counter[str]:
        """Counts the tasks of each version. The one with the newest prediction comes first."""
        made = sorted(
            (-seconds(prediction.created_at), -(prediction.id or 0), prediction.version, task.id)
            for task in self.tasks
            for annotation in (task.annotations or ())[:1]
            for prediction in all_predictions(task, annotation)
        )
        return Counter(version for version, _ in dict.fromkeys(row[2:] for row in made))

    def evidence(self, a: str, b: str) -> Evidence | None:
        grader, controls = self._grader, reading_of(self._grader.project).controls
        sides = [read_images(self.tasks, Reading(version, controls)) for version in (a, b)]
        tables = [measure_images(images).images for images in sides]  # finds unreadable ones too
        usable = np.array(
            [all(map(self._is_fair, both)) for both in zip(*sides, strict=True)], bool
        )
        if not usable.any():
            return None
        usable, notes = _untrained(
            usable, tables[0]["untrained"] & tables[1]["untrained"], tables[0]["task"]
        )
        graded = [
            GradedTasks(grader.service, grader.project, [images[n] for n in np.flatnonzero(usable)])
            for images in sides
        ]
        first, second = map(grader.at_best_cutoff, graded)
        if not (first.total.any() and second.total.any()):
            return None
        task = np.unique(tables[0]["task"][usable], return_inverse=True)[1]
        tasks, difference = int(task.max()) + 1, paired_difference(first, second, task)
        gap = np.abs((second.total - second.credit) - (first.total - first.credit))
        rows = np.argsort(-gap, kind="stable")[:EXAMPLES].tolist()
        standings = [
            ModelFigures(_score(one), len(task), one.cutoff, grader.draw(own, rows, one.cutoff))
            for one, own in zip((first, second), graded, strict=True)
        ]
        return Evidence(
            source="no_prelabels",
            title="Annotations made with no prelabels",
            metric="Score",
            a=standings[0],
            b=standings[1],
            difference=difference,
            better=ahead(difference) if tasks >= ENOUGH else None,
            more_tasks=ENOUGH - tasks if tasks < ENOUGH else None,
            notes=notes,
            examples_are="The tasks on which the two differ most.",
        )

    def _is_fair(self, image: Image) -> bool:
        fair = image.began_as is None and image.annotation.id in self._annotations
        return fair and image.status is Status.COMPARED


def paired_difference(a: CrossFitted, b: CrossFitted, task: Ints) -> Estimate | None:
    """Gives B's score less A's on the same images, with an interval that holds at every look.
    `task` numbers the images' tasks from 0."""
    if (tasks := int(task.max()) + 1) < 5:
        return None
    old, new = ((one.credit - _score(one) * one.total) / one.total.sum() for one in (a, b))
    error = np.sqrt(tasks * np.bincount(task, new - old).var(ddof=1))
    half_width = float(always_valid_z(np.array(tasks)) * student(tasks - 1.0) / 1.96 * error)
    value = _score(b) - _score(a)
    return Estimate(max(value - half_width, -1), min(value + half_width, 1), value)


def _score(fitted: CrossFitted) -> float:
    return float(fitted.credit.sum() / fitted.total.sum())


def _untrained(usable: Bools, untrained: Bools, task: Ints) -> tuple[Bools, list[str]]:
    """Prefers the images that both predicted before they were labeled, if there are enough."""
    if not (later := int((usable & ~untrained).sum())):
        return usable, []
    images = counted(later, "image")
    if len(np.unique(task[usable & untrained])) >= ENOUGH:
        note = f"Left out: {images} predicted after labeling, which a model may have learned."
        return usable & untrained, [note]
    return usable, [
        f"On {images} a prediction was made after the labels. The result holds only if neither "
        "model was trained on them."
    ]
