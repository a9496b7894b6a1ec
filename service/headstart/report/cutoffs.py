"""The report's findings on cut-offs, for the commands and routes that act on them."""

from collections.abc import Iterator

from headstart.analysis.breakdowns import unit
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.gateway.cutoff_status import (
    FEWEST_IMAGES,
    CutoffStatus,
    describe_effect,
    describe_suggested,
)
from headstart.gateway.cutoffs import CutoffChange
from headstart.gateway.findings import describe_cutoffs
from headstart.gateway.route import no_gateway
from headstart.report.from_store import project_report


def status_of(service: Service, project_id: int) -> tuple[CutoffStatus, str]:
    """Returns the report's `cutoffs`, and what it calls one annotation."""
    report, _ = project_report(service, project_id)
    if not report.cutoffs:
        raise no_gateway(project_id, "Cut-offs need")
    return report.cutoffs, unit(report.by_kind)


def describe_status(service: Service, project_id: int) -> Iterator[str]:
    status, each = status_of(service, project_id)
    if applied := status.applied:
        yield f"The gateway hides {describe_cutoffs(applied.cutoffs)}."
        yield describe_effect(applied, each)
    else:
        yield "The gateway hides nothing."
    if not status.suggested:
        yield _too_few(each)
        return
    lead = "They are stale." if applied and applied.stale else "Suggested:"
    yield f"{lead} {describe_suggested(status.suggested, each)}"


def with_suggested(
    service: Service, project_id: int, change: CutoffChange
) -> tuple[CutoffChange, str]:
    """Returns the suggested cut-offs with a change on top, and the evidence for them."""
    status, each = status_of(service, project_id)
    if not (found := status.suggested):
        raise InputError(_too_few(each))
    overall = found.overall if change.overall is None else change.overall
    both = CutoffChange(overall, {**found.classes, **change.classes})
    return both, describe_suggested(found, each)


def _too_few(each: str) -> str:
    return f"A suggestion takes {FEWEST_IMAGES} corrected {each}s of the current model."
