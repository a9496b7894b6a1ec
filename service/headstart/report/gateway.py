"""Gathers what the gateway adds to a report. It reads only the store."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from headstart.analysis import breakdowns
from headstart.analysis.confidence.cutoffs import Cutoffs
from headstart.analysis.gateway_changes import FEWEST_SINCE
from headstart.analysis.scored import find_rows
from headstart.analysis.selection import Selection
from headstart.core.backend import route_of
from headstart.core.projects import settings_of
from headstart.core.service import Service
from headstart.gateway import handled
from headstart.gateway.challenger_result import ChallengerResult
from headstart.gateway.challenger_status import comparison_of
from headstart.gateway.cutoff_status import count_hidden, judge_cutoffs
from headstart.gateway.findings import how_to_get_one, one_name_notices
from headstart.gateway.hold import describe_hold, hold_of
from headstart.gateway.probing import answers_at_random
from headstart.scoring.thresholds import Thresholds
from headstart.store import backend_versions, gateway
from headstart.text import counted

if TYPE_CHECKING:
    from headstart.report.building import Report


class GatewayReport:
    def __init__(self, service: Service, project_id: int) -> None:
        self._service, self._project = service, project_id
        self._route = route_of(service, project_id)
        self.cutoffs = (self._route and self._route.cutoffs) or Cutoffs()

    def with_hidden(self, selection: Selection, thresholds: Thresholds) -> Selection:
        return handled.with_hidden(self._service.database, self._project, selection, thresholds)

    def comparison(self, past: Selection) -> ChallengerResult | None:
        by_chance = past.filters.label is None  # chance picks images, not classes
        return comparison_of(self._service, self._project, past) if by_chance else None

    def add_to(
        self, report: "Report", past: Selection, recent: Selection, whole: Selection
    ) -> None:
        """Fills in the report's `cutoffs` and `hold`, and their notices. The
        selections have no confidence threshold, and `whole` is `recent` with its hidden regions."""
        service, project, route = self._service, self._project, self._route
        unit = breakdowns.unit(report.by_kind)
        prelabel_from = settings_of(service.project(project)).prelabel_from

        if not route:
            report.notices += one_name_notices(past, project, unit)
            if prelabel_from:
                report.notices.append(f"prelabel_from needs the gateway. {how_to_get_one(project)}")
            return

        report.notices += self._about_the_backend(report.trend.state)
        report.cutoffs.too_new = past.change_too_new
        if past.change_too_new:
            report.notices.append(
                f"The gateway's cut-offs or backend have changed, and under {FEWEST_SINCE} {unit}s "
                "since then speak for the model. So the figures do not show the effect yet."
            )
        thresholds = replace(report.settings.thresholds, confidence_threshold=0.0)
        report.hold = hold_of(service, project, prelabel_from, thresholds)
        if report.hold and report.summary.score is None:  # nothing is wrong with the set-up
            report.verdict = replace(
                report.verdict,
                text=describe_hold(report.hold, unit),
                checks=["Keep labeling by hand."],
            )
        elif report.hold:
            report.notices.append(describe_hold(report.hold, unit))
        self._add_cutoffs(report, past, recent, whole)

    def _add_cutoffs(
        self, report: "Report", past: Selection, recent: Selection, whole: Selection
    ) -> None:
        status, suggested = report.cutoffs, report.cutoffs.suggested
        status.gateway, status.hidden = True, count_hidden(recent, whole)
        if self.cutoffs == Cutoffs():
            return
        known = handled.read_handled(self._service.database, self._project)
        rows, found = find_rows(past.scored.images, known)
        under = np.zeros(len(past.status), np.int64)
        under[rows[found]] = known["cutoffs"][found]
        status.applied = judge_cutoffs(self.cutoffs, under, past, recent, whole)
        if (
            suggested
            and suggested.clearly_better
            and suggested.enough_images
            and past.filters.label is None
        ):
            status.applied.stale = True
            report.notices.append(
                f"The cut-offs are stale. {suggested.describe(breakdowns.unit(report.by_kind))} "
                f"`headstart cutoff {self._project} --suggested` applies that."
            )

    def _about_the_backend(self, state: str) -> Iterator[str]:
        with self._service.database.read() as connection:
            probes = backend_versions.get_probes(connection, self._project)
            last = backend_versions.stretches_from(connection, self._project, np.inf)
            smart_tasks = gateway.count_smart_tasks(connection, self._project)
        if probes and answers_at_random(probes):
            yield (
                "The backend answers at random: asked twice about one task, it gives two answers. "
                "So its versions are told apart only by their names. Have it send a new "
                "model_version when it retrains, or make it deterministic."
            )
        elif state == "fixed_model" and probes and last and last[0].until > last[0].since:
            tasks = counted(len(probes.tasks), "fixed task")
            renamed = last[0].first_name != last[0].last_name
            yield (
                f"The backend keeps giving the same answers on {tasks}"
                f"{', though it takes new names' if renamed else ''}. If it should be learning, "
                "check that its training runs, and that it loads the result."
            )
        if smart_tasks:
            yield (
                f"Smart tools were used on {counted(smart_tasks, 'task')}. They work on blind "
                "tasks too, so neither their suggestions nor the time that they save are measured."
            )
