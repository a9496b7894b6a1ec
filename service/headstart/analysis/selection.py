"""The images that a report is about: those compared, in order, after the user's filters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct, field

from headstart.analysis.counts import credit_and_total
from headstart.analysis.labeling_time import cold_start
from headstart.analysis.outcomes import Outcomes
from headstart.analysis.scored import Images, Scored, Status, Topic
from headstart.analysis.timeline import Timeline, build_timeline
from headstart.analysis.untouched import LabelerFlag, flag_labelers
from headstart.analysis.versions import CHALLENGER
from headstart.errors import InputError
from headstart.scoring.arrays import Bools, Floats, Ints, Table, take_rows
from headstart.scoring.matching import Outcome
from headstart.scoring.names import key_of


class Filters(Struct, frozen=True, omit_defaults=True):
    """What a report is narrowed to. Dates are those of the annotations: UTC, both included."""

    session: int | None = None
    label: str | None = field(name="class", default=None)
    labeler: int | tuple[int, ...] | None = None
    exclude_labeler: int | tuple[int, ...] | None = None
    version: str | None = None
    since: date | None = None
    until: date | None = None

    def fits_labeler(self, labelers: Ints) -> Bools:
        fits = np.ones(len(labelers), bool)
        if self.labeler is not None:
            fits &= np.isin(labelers, self.labeler)
        if self.exclude_labeler is not None:
            fits &= np.isin(labelers, self.exclude_labeler, invert=True)
        return fits

    @property
    def names_period(self) -> bool:
        """Whether the user chose a stretch of the past."""
        return (self.version, self.since, self.until) != (None, None, None)

    def describe(self) -> str:
        """The filters that are set, in words: "class car; not labeler 2,3"."""
        return "; ".join(
            f"{name.replace('exclude_', 'not ')} {text}" for name, text in self.as_query().items()
        )

    def as_query(self) -> dict[str, str]:
        """The filters that are set, as the text that `parse_filters` reads."""
        return {
            name: ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
            for name, value in msgspec.to_builtins(self).items()
        }


FILTER_NAMES = Filters.__struct_encode_fields__
LIST_FILTERS = ("labeler", "exclude_labeler")
_WANTED = {
    "session": "a whole number",
    **dict.fromkeys(LIST_FILTERS, "a whole number, or several with commas between"),
    "class": "a text",
    "version": "a text",
}


def parse_filters(values: Mapping[str, Any]) -> Filters:
    """Checks the filters. Numbers, dates and lists may come as text, as in a query."""
    for name in sorted(values.keys() - set(FILTER_NAMES)):
        raise InputError(f"There is no filter {name!r}. The filters are {', '.join(FILTER_NAMES)}.")
    try:
        lists = {name: _listed(values[name]) for name in LIST_FILTERS if name in values}
        return msgspec.convert({**values, **lists}, Filters, strict=False)
    except msgspec.ValidationError as error:
        name = str(error).rpartition("`$.")[2].rstrip("`").partition("[")[0]
        wanted = _WANTED.get(name, "a date such as 2026-03-31")
        raise InputError(f"{name} must be {wanted}, not {values.get(name)!r}.") from None


def _listed(given: Any) -> Any:
    """Splits texts at commas. One value stays a single value, and an empty list is no filter."""
    parts = given if isinstance(given, list | tuple | set) else [given]
    found = [
        value.strip() if isinstance(value, str) else value
        for part in parts
        for value in (part.split(",") if isinstance(part, str) else [part])
    ]
    return found[0] if len(found) == 1 else found or None


@dataclass(frozen=True)
class Selection:
    scored: Scored
    filters: Filters
    status: Table  # of every image
    matching: Bools  # every image, compared or not, that fits the labeler and the dates
    of_any_class: Bools  # the compared images that fit every filter but the class
    whole: Timeline  # before the filters, so that sessions keep their numbers
    timeline: Timeline
    counts: Ints  # one row for each image of the timeline
    sample: Bools  # of every image: those that may speak for the model, in whatever looks ahead
    flags: list[LabelerFlag]  # whatever the filters; these labelers' images are not in the sample
    as_worked: "Selection | None" = None  # in a what-if: the same images as labelers saw them
    sample_notes: tuple[str, ...] = ()  # why the sample leaves images out, for the report
    changed_at: float = 0  # when a change at the gateway last moved the score, if one did
    change_too_new: bool = False  # too few of the sample came after its last change to judge it

    def only(self, wanted: Bools) -> "Selection":
        """Narrow the selection. `wanted` has an entry for every image."""
        kept = wanted[self.timeline.rows]
        return replace(
            self,
            matching=self.matching & wanted,
            of_any_class=self.of_any_class & wanted,
            timeline=self.timeline.only(kept),
            counts=take_rows(self.counts, np.flatnonzero(kept)),
            as_worked=self.as_worked and self.as_worked.only(wanted),
        )

    def sampled(self, wanted: Bools, why: str) -> "Selection":
        """Keep other images out of the trend and the current model. Past work still counts them."""
        as_worked = self.as_worked and self.as_worked.sampled(wanted, why)
        notes = tuple(dict.fromkeys((*self.sample_notes, why)))
        return replace(self, sample=self.sample & wanted, sample_notes=notes, as_worked=as_worked)

    def trusted(self) -> "Selection":
        """Leave out the work of flagged labelers."""
        return self.only(_unflagged(self.scored.images, self.flags)) if self.flags else self

    @property
    def timed_since_change(self) -> bool:
        filters = self.filters
        return bool(self.changed_at) and filters.session is None and not filters.names_period

    def as_served_now(self) -> Bools:
        """Marks the images whose time tells of today's prelabels, or of labeling by hand beside
        them: none from before a change, and none of the other arm of a challenger's split."""
        images, filters = self.scored.images, self.filters
        wanted = np.ones(len(images), bool)
        if self.timed_since_change:
            wanted = images["annotated_at"] >= self.changed_at
            wanted[self.whole.rows] = images["predicted_at"][self.whole.rows] >= self.changed_at
        if challenger := self.whole.challenger:
            asked_for = filters.session == challenger or CHALLENGER in (filters.version or "")
            wanted[self.whole.rows[(self.whole.session == challenger) != asked_for]] = False
        return wanted

    def column(self, name: str) -> Table:
        """A column of the images table, along the timeline."""
        found: Table = self.scored.images[name][self.timeline.rows]
        return found

    @cached_property
    def credit_and_total(self) -> tuple[Floats, Floats]:
        """The numerator and the denominator of each image's score, along the timeline."""
        return credit_and_total(self.counts)

    @cached_property
    def selected(self) -> Bools:
        if self.filters.label is None:
            return self.of_any_class
        selected = np.zeros(len(self.status), bool)
        selected[self.timeline.rows] = True
        return selected

    @cached_property
    def outcomes_of_any_class(self) -> Outcomes:
        """The regions of the images in `of_any_class`."""
        return self.scored.outcomes.of_images(self.of_any_class)

    @cached_property
    def outcomes(self) -> Outcomes:
        """Of the selected images, and of the class if one is named."""
        return _of_class(self.outcomes_of_any_class, self.filters)


def _unflagged(images: Images, flags: list[LabelerFlag]) -> Bools:
    return np.isin(images["labeler"], [flag.labeler for flag in flags], invert=True)


def _of_class(outcomes: Outcomes, filters: Filters) -> Outcomes:
    if filters.label is None:
        return outcomes
    return outcomes.only(outcomes.label == outcomes.code_of(filters.label))


def counts_by_image(scored: Scored, filters: Filters) -> Ints:
    """Every image's outcomes: those of one class, if the filters name one."""
    if filters.label is None:
        return scored.counts
    of_class = _of_class(scored.outcomes, filters)
    return of_class.tally(of_class.image, len(scored.images))


class Ordered(NamedTuple):
    """What every selection of the same images starts from, whatever its filters."""

    status: Table
    whole: Timeline
    flags: list[LabelerFlag]


def put_in_order(scored: Scored, version_pattern: str | None, fixed_model: bool = False) -> Ordered:
    status = scored.images["status"].copy()
    if not fixed_model:
        status[cold_start(scored.images)] = Status.NO_PREDICTION
    whole = build_timeline(scored.images, status == Status.COMPARED, scored.names, version_pattern)
    return Ordered(status, whole, flag_labelers(scored, whole))


def select(
    scored: Scored,
    filters: Filters,
    version_pattern: str | None,
    *,
    fixed_model: bool = False,
    as_worked: Selection | None = None,
    ordered: Ordered | None = None,
) -> Selection:
    """Orders the images, unless they come `ordered`, and filters them.

    Where `scored` has a confidence threshold, give the selection with none as `as_worked`:
    flags, the trend and the current model rest on what labelers saw.
    """
    images = scored.images
    status, whole, flags = ordered or put_in_order(scored, version_pattern, fixed_model)

    matching = filters.fits_labeler(images["labeler"])
    if filters.since:
        matching &= images["annotated_at"] >= _midnight(filters.since)
    if filters.until:
        matching &= images["annotated_at"] < _midnight(filters.until) + _DAY

    wanted = matching[whole.rows]
    if filters.session is not None:
        wanted &= whole.session == filters.session
    if filters.version is not None:
        wanted &= images["version"][whole.rows] == key_of(filters.version)
    of_any_class = np.zeros(len(images), bool)
    of_any_class[whole.rows] = wanted
    counts = counts_by_image(scored, filters)
    if filters.label is not None:
        wanted &= counts.sum(axis=1)[whole.rows] > 0

    timeline = whole.only(wanted)
    in_order = take_rows(counts, timeline.rows)
    flags = as_worked.flags if as_worked else flags
    sample = _unflagged(images, flags)
    if fixed_model:
        sample &= ~scored.noted(Topic.OTHER_PRELABELS)
    if whole.challenger and filters.session is None and filters.version is None:
        sample[whole.rows[whole.session == whole.challenger]] = False
    selection = Selection(
        scored, filters, status, matching, of_any_class, whole, timeline, in_order, sample, flags
    )
    if as_worked and scored.counts[:, Outcome.DROPPED].any(where=images["as_opened"]):
        return replace(selection, as_worked=as_worked)
    return selection


_DAY = timedelta(days=1).total_seconds()


def _midnight(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()
