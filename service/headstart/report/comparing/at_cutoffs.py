"""Grades a project's images with a model at its own best cut-off, and draws examples of that."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from headstart.analysis.best_cutoff import CrossFitted, cross_fit, cutoffs_to_try
from headstart.analysis.counts import credit_and_total
from headstart.analysis.selection import Filters, Selection
from headstart.core.projects import describe, settings_of
from headstart.core.service import Service
from headstart.report.comparing.findings import DrawnTask
from headstart.report.corrections.contents import PictureSource, add_contents
from headstart.report.corrections.listing import FoundExamples, examples_of
from headstart.report.fixed_model import GradedTasks
from headstart.store.projects import StoredProject


class ProjectGrader:
    """Holds what every source of evidence needs of a project."""

    def __init__(
        self,
        service: Service,
        project: StoredProject,
        selection: Selection,
        picture: PictureSource | None,
    ) -> None:
        self.service, self.project, self.picture = service, project, picture
        self.selection, self.settings = selection, settings_of(project)

    def at_best_cutoff(self, graded: GradedTasks) -> CrossFitted:
        measured = graded.measured
        cutoffs = cutoffs_to_try(measured.overlaps.predicted["confidence"])
        under = [
            replace(self.settings.thresholds, confidence_threshold=c) for c in cutoffs.tolist()
        ]
        scores = np.array([credit_and_total(measured.graded(one).counts) for one in under])
        return cross_fit(cutoffs, scores[:, 0], scores[:, 1], measured.images["task"])

    def draw(self, graded: GradedTasks, rows: Sequence[int], cutoff: float) -> list[DrawnTask]:
        """Draws examples at a cut-off. With no source of pictures there are none."""
        if not (self.picture and rows):
            return []
        settings = replace(self.settings, confidence_threshold=cutoff)
        selection = graded.selection(settings.thresholds, Filters(), None)
        project = describe(self.service, self.project)
        examples = examples_of(
            FoundExamples(selection, np.array(rows), {}, graded, settings, project), rows
        )
        for example in examples:
            del example.panels[1:]
        add_contents(examples, rows, graded, self.picture)
        return [DrawnTask(one.task, one.url, one.panels[0], one.contents[0]) for one in examples]
