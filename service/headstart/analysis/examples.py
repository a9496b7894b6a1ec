"""Finds the images behind a count, and ranks them: the query of the explorer."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from headstart.analysis.counts import OUTCOMES, count_fields, credit_and_total
from headstart.analysis.outcomes import Outcomes
from headstart.analysis.scored import Status
from headstart.analysis.selection import Filters, Selection
from headstart.analysis.untouched import untouched
from headstart.errors import InputError
from headstart.scoring.arrays import Bools, Floats, Ints
from headstart.scoring.kinds import KINDS
from headstart.scoring.matching import Outcome
from headstart.scoring.thresholds import TOLERANCE

NO_NAME = "(none)"  # stands for an empty class or version, since an empty filter is no filter

_CORRECTED = OUTCOMES[1:]
_STATUSES = {status.name.lower(): [status] for status in Status}
_STATUSES["prelabeled"] = [Status.COMPARED, Status.AUTO_ACCEPTED]


class ExampleQuery(Struct, frozen=True):
    """What the explorer adds to a report's filters."""

    model: Annotated[
        Literal["current", "all"], Meta(description="The current model's recent images, or all.")
    ] = "current"
    status: Annotated[
        str, Meta(description="compared, a reason to be left out, or prelabeled.")
    ] = "compared"
    label: Annotated[str | None, Meta(description="The predicted class.")] = field(
        name="class", default=None
    )
    became: Annotated[str | None, Meta(description="The final class.")] = None
    outcome: Annotated[
        str | None, Meta(description="Outcomes with commas between, or corrected.")
    ] = None
    untouched: Annotated[bool, Meta(description="Only work submitted as it was opened.")] = False
    kind: str | None = None
    min_confidence: float | None = None
    max_confidence: Annotated[float | None, Meta(description="Not included, unless 1.")] = None
    last_session: Annotated[int | None, Meta(description="With session, a range.")] = None
    first_iteration: int | None = None
    last_iteration: int | None = None
    sort: Literal["corrected", "newest", "confident"] = "corrected"

    def __post_init__(self) -> None:
        _require("status", [self.status], [*_STATUSES])
        _require("outcome", self.outcomes, [*OUTCOMES, "corrected"])
        _require("kind", [self.kind] if self.kind else [], [kind.name for kind in KINDS])

    @property
    def outcomes(self) -> list[str]:
        given = self.outcome.split(",") if self.outcome else []
        return [name for one in given for name in (_CORRECTED if one == "corrected" else [one])]

    @property
    def of_current_model(self) -> bool:
        """Work that was left out has no model."""
        return self.model == "current" and self.status == "compared"

    @property
    def names_regions(self) -> bool:
        """Whether an image needs a region that fits."""
        about = self.label, self.became, self.outcome, self.kind
        return any(v is not None for v in (*about, self.min_confidence, self.max_confidence))


QUERY_NAMES = ExampleQuery.__struct_encode_fields__


class Ranked(NamedTuple):
    rows: Ints  # of the images table, in the order asked for
    totals: dict[str, int]  # the regions of each outcome that fit every filter but the outcome


def parse_query(values: Mapping[str, Any]) -> ExampleQuery:
    """Checks the explorer's own filters. Numbers may come as text."""
    for name in QUERY_NAMES:
        try:
            msgspec.convert(
                {name: values[name]} if name in values else {}, ExampleQuery, strict=False
            )
        except msgspec.ValidationError:
            raise InputError(f"{name} cannot be {values[name]!r}.") from None
    return msgspec.convert(values, ExampleQuery, strict=False)


def _require(name: str, given: list[str], known: list[str]) -> None:
    for value in given:
        if value not in known:
            raise InputError(f"{name} must be one of {', '.join(known)}, not {value!r}.")


def image_filters(filters: Filters, query: ExampleQuery) -> Filters:
    """The filters to select with before `rank`, which applies the rest."""
    session = filters.session if query.last_session is None else None
    version = "" if filters.version == NO_NAME else filters.version
    return replace(filters, label=None, session=session, version=version)


def rank(selection: Selection, query: ExampleQuery, first_session: int | None = None) -> Ranked:
    """Lists the selected images that fit the query."""
    scored, statuses = selection.scored, _STATUSES[query.status]
    compared = _in_range(selection, query, first_session) & (Status.COMPARED in statuses)
    if query.untouched:
        worked = (selection.as_worked or selection).scored
        compared &= scored.images["as_opened"] & untouched(worked.counts)
    regions = selection.outcomes
    regions = regions.only(compared.take(regions.image) & _fit(regions, query))
    counts = regions.tally(regions.image, len(compared))
    every = count_fields(counts.sum(axis=0, keepdims=True))[0]
    if query.outcome:
        codes = [code for code in Outcome if code.reported in query.outcomes]
        counts *= np.isin(np.arange(len(Outcome)), codes)
        regions = regions.only(np.isin(regions.outcome, codes))

    if query.names_regions:
        wanted = counts.any(axis=1)
    else:
        left_out = [status for status in statuses if status != Status.COMPARED]
        wanted = selection.matching & np.isin(selection.status, left_out)
        if Status.COMPARED in statuses:  # what was left out has no version and no session
            wanted &= selection.filters.version is None and selection.filters.session is None
        wanted |= compared
    rows = np.flatnonzero(wanted)
    keys = [scored.images["annotated_at"][rows]]  # the last key decides first
    if query.sort != "newest":
        credit, total = credit_and_total(counts[rows])
        keys.append(total - credit)
    if query.sort == "confident":
        keys.append(_confidence_when_wrong(regions, len(compared))[rows])
    return Ranked(rows[np.lexsort(keys)[::-1]], {name: every[name] for name in OUTCOMES})


def _in_range(selection: Selection, query: ExampleQuery, first_session: int | None) -> Bools:
    """The selected images from one session's iteration to another's."""
    line = selection.timeline
    inside = np.ones(len(line.rows), bool)
    if query.last_session is not None:
        inside &= (line.session >= (first_session or 0)) & (line.session <= query.last_session)
    if query.first_iteration is not None:
        later = line.session > first_session if first_session else False
        inside &= later | (line.iteration >= query.first_iteration)
    if query.last_iteration is not None:
        inside &= (line.session < (query.last_session or 0)) | (
            line.iteration <= query.last_iteration
        )
    wanted = np.zeros(len(selection.status), bool)
    wanted[line.rows[inside]] = True
    return wanted


def _fit(regions: Outcomes, query: ExampleQuery) -> Bools:
    """Which regions fit every filter but the outcome."""

    def code(name: str) -> int:
        found = regions.code_of(name)
        return regions.code_of("") if found < 0 and name == NO_NAME else found

    fits: Bools = regions.outcome != Outcome.DROPPED
    if query.label is not None:
        fits &= regions.label == code(query.label)
    if query.became is not None:
        fits &= (regions.final_label == code(query.became)) & (regions.outcome != Outcome.DELETED)
    if query.label is not None and query.became is not None:
        fits &= regions.outcome != Outcome.MISSED
    if query.kind:
        fits &= regions.kind == next(kind.code for kind in KINDS if kind.name == query.kind)
    # At the ends of the scale a bound is open, as in the Confidence view: a score may be a logit.
    if (low := query.min_confidence) is not None:
        fits &= regions.confidence >= (low - TOLERANCE if low else -np.inf)
    if (high := query.max_confidence) is not None:
        fits &= regions.confidence < (high - TOLERANCE if high != 1 else np.inf)
    return fits


def _confidence_when_wrong(regions: Outcomes, images: int) -> Floats:
    """Each image's highest confidence in a region that was deleted or given another class."""
    right = np.isin(regions.outcome, (Outcome.KEPT, Outcome.ADJUSTED))
    wrong = regions.only(~right & ~np.isnan(regions.confidence))
    highest = np.full(images, -np.inf)
    np.maximum.at(highest, wrong.image, wrong.confidence)
    return highest
