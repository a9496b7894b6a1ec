"""The report's findings on cut-offs, for the commands and routes that act on them."""

from headstart.analysis.breakdowns import unit
from headstart.analysis.confidence.cutoffs import FEWEST_IMAGES
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.gateway.cutoff_status import CutoffStatus
from headstart.gateway.cutoffs import CutoffChange
from headstart.gateway.route import no_gateway
from headstart.report.from_store import project_report


def status_of(service: Service, project_id: int) -> tuple[CutoffStatus, str]:
    """Returns the report's `cutoffs`, and what it calls one annotation."""
    report, _ = project_report(service, project_id)
    return report.cutoffs, unit(report.by_kind)


def with_suggested(
    service: Service, project_id: int, change: CutoffChange
) -> tuple[CutoffChange, str]:
    """Returns the suggested cut-offs with a change on top, and the evidence for them."""
    status, each = status_of(service, project_id)
    if not status.gateway:
        raise no_gateway(project_id, "Cut-offs need")
    if not ((found := status.suggested) and found.enough_images):
        raise InputError(
            f"A suggestion takes {FEWEST_IMAGES} corrected {each}s of the current model."
        )
    overall = found.overall if change.overall is None else change.overall
    return CutoffChange(overall, {**found.classes, **change.classes}), found.describe(each)
