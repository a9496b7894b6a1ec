"""The report: the same from a file, the API, a page and the command line."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from headstart.analysis import breakdowns, labelers, points
from headstart.analysis.classes import Classes, advise_hiding, class_figures
from headstart.analysis.confidence.cutoffs import Cutoffs, Suggested
from headstart.analysis.confidence.inter import Inter, TaskUrl, find_inter
from headstart.analysis.confidence.section import Confidence, confidence_section
from headstart.analysis.confidence.subjects import confidence_subjects
from headstart.analysis.counts import Level, level_of
from headstart.analysis.label_origin import LabelOrigins, label_origins
from headstart.analysis.labeling_time import (
    LabelingTime,
    working_times,
)
from headstart.analysis.money import Money, money
from headstart.analysis.outlook import Current, outlook_of
from headstart.analysis.points import MergedChart, Point, Summary, VersionRow
from headstart.analysis.recent import Recent, latest, recent_of
from headstart.analysis.scored import Images, Status, Topic
from headstart.analysis.selection import Filters, Selection
from headstart.analysis.text_errors import TextErrors, text_errors
from headstart.analysis.trend import Trend
from headstart.analysis.unscored import mostly_unscored
from headstart.analysis.untouched import LabelerFlag
from headstart.core.links import Project, task_url
from headstart.evalset.clean_score import CleanScore
from headstart.gateway.blind_sample import Experiment
from headstart.gateway.challenger_result import ChallengerResult
from headstart.gateway.cutoff_status import CutoffStatus
from headstart.gateway.findings import Hold, describe_anchoring, one_name_notices
from headstart.report import verdict
from headstart.report.decisions import Decision, decide
from headstart.report.savings import time_of
from headstart.report.threads import begin
from headstart.scoring.drawing import Panel
from headstart.scoring.matching import Outcome
from headstart.scoring.thresholds import Thresholds
from headstart.settings import Settings
from headstart.store.accept_records import AcceptStatus
from headstart.store.next_records import Filled

if TYPE_CHECKING:
    from headstart.report.gateway import GatewayReport

MOST_LISTED = 100


class UnreadableAnnotation(Struct):
    task: int
    annotation: int
    cause: str


class Report(Struct, kw_only=True, dict=True):  # `headstart.score` attaches its examples
    """Every finding. Kept reports are read with it too, so a field added later needs a default."""

    report_id: str
    project: Project | None
    efficiency_level: Level
    verdict: verdict.Verdict
    decisions: list[Decision] = []
    summary: Summary
    as_worked: Summary | None = None  # with it, `summary` and its breakdowns are a what-if
    dropped_below_confidence: int
    left_out: dict[str, int]
    unreadable: list[UnreadableAnnotation]  # the first hundred
    unscored_results: dict[str, int]
    notices: list[str]
    text: TextErrors | None = None
    time: LabelingTime | None
    money: Money | None = None
    current: Current | None = None
    recent: Recent | None = None  # behind the classes, `most_corrected` and `confidence`
    sample_notes: list[str] = []  # what `current`, `recent` and `trend` leave out, and why
    trend: Trend
    newest_session: int | None
    challenger_session: int | None = None
    sessions: list[Point]
    points: list[Point]
    merged_chart: MergedChart | None
    by_kind: list[breakdowns.KindRow]
    by_class: list[breakdowns.ClassRow]
    classes: Classes | None = None
    class_changes: list[breakdowns.ClassChange]
    by_version: list[VersionRow]
    by_labeler: list[labelers.LabelerRow]
    flags: list[LabelerFlag] = []
    agreement: labelers.Agreement | None = None
    most_corrected: list[breakdowns.CorrectedImage]
    confidence: Confidence
    eval: CleanScore | None
    experiment: Experiment | None
    cutoffs: CutoffStatus = msgspec.field(default_factory=CutoffStatus)
    hold: Hold | None = None
    comparison: ChallengerResult | None = None
    next: Filled | None = None  # the tasks to label next, as last listed
    accept: AcceptStatus | None = None  # where the newest audit stands
    last_activity: datetime | None
    model_version: str | None  # the fixed model, if there is one
    label_origins: LabelOrigins | None = None  # with a fixed model
    filters: Filters
    settings: Settings


@dataclass(frozen=True)
class Source:
    """What a report needs to know besides the scored annotations."""

    draw: Callable[[int], list[Panel]]  # by row of the images table
    reselect: Callable[[Thresholds], Selection]  # the same images; see `thresholds_used`
    match_rows: labelers.MatchRows
    project: Project | None = None
    remaining: Callable[[], int | None] = lambda: None
    baseline: Images | None = None  # images of another export or project, for the by-hand time
    model_version: str | None = None
    notices: tuple[str, ...] = ()
    clean_score: CleanScore | None = None
    experiment: Experiment | None = None
    next: Filled | None = None
    accept: AcceptStatus | None = None
    gateway: "GatewayReport | None" = None


def build_report(selection: Selection, settings: Settings, source: Source) -> Report:
    scored, counts = selection.scored, selection.counts
    origins = None if source.model_version is None else label_origins(selection)
    link = partial(task_url, source.project)
    worked = selection.as_worked or selection
    by_labeler = begin(partial(labelers.by_labeler, worked), len(counts))
    gateway = source.gateway
    comparison = begin(lambda: gateway.comparison(worked) if gateway else None, len(counts))
    outlook = outlook_of(selection, settings)
    current, recent = outlook.current, outlook.recent
    seen = _rescored(recent, settings, source, 0.0)
    whole = _with_hidden(seen, settings, source, 0.0)
    in_force = gateway.cutoffs if gateway else Cutoffs()
    confidence = _begin_confidence(recent, whole, in_force, settings, source, link)
    series = points.series(selection, settings.images_per_point)
    summary = series.summary
    fair = origins.fair if origins else summary
    left_out = _left_out(selection)
    trusted = _trusted(worked.only(~scored.noted(Topic.OTHER_PRELABELS)) if origins else worked)
    past = summary if trusted is selection else points.summarize(trusted.counts)
    time, past_time = _times(trusted, past, current, settings, source)
    by_kind = breakdowns.by_kind(selection)
    unopened = scored.count_texts(Topic.UNOPENED, selection.matching)
    unscored = scored.count_texts(Topic.UNSCORED, selection.selected)
    unscored_types = mostly_unscored(selection)
    dropped = int(counts[:, Outcome.DROPPED].sum())
    anchoring = source.experiment.anchoring if source.experiment else None

    report = Report(
        report_id="",
        project=source.project,
        efficiency_level=level_of(None if unscored_types else fair.score),
        verdict=verdict.Verdict("", ""),
        summary=summary,
        as_worked=points.summarize(worked.counts) if selection.as_worked else None,
        dropped_below_confidence=dropped,
        left_out=left_out,
        unreadable=_unreadable(selection),
        unscored_results=dict(sorted(unscored.items())),
        notices=[
            *source.notices,
            *verdict.notices(summary, left_out, source.project is None),
            *verdict.size_notices(selection),
            *verdict.baseline_notices(source.baseline),
            *([describe_anchoring(anchoring)] if anchoring and anchoring.clear else []),
        ],
        text=text_errors(selection),
        time=time,
        current=current,
        recent=recent_of(recent),
        sample_notes=list(selection.sample_notes),
        trend=outlook.trend,
        newest_session=outlook.session,
        challenger_session=selection.whole.challenger,
        sessions=series.sessions,
        points=series.points,
        merged_chart=series.merged_chart,
        by_kind=by_kind,
        by_class=breakdowns.by_class(recent),
        classes=class_figures(recent),
        class_changes=breakdowns.class_changes(recent),
        by_version=series.by_version,
        by_labeler=by_labeler(),
        flags=selection.flags,
        agreement=labelers.agreement(selection, source.match_rows),
        most_corrected=breakdowns.most_corrected(recent, source.draw, link),
        confidence=confidence()[0],
        eval=source.clean_score,
        experiment=source.experiment,
        comparison=comparison(),
        next=source.next,
        accept=source.accept,
        last_activity=last_activity(scored.images),
        model_version=source.model_version,
        label_origins=origins,
        filters=selection.filters,
        settings=settings,
    )
    if report.classes and (suggested := confidence()[1]):
        report.cutoffs.suggested = suggested
        advise_hiding(report.classes, suggested, in_force)
    if settings.hourly_rate:
        seconds = working_times(recent.column("lead_time")).mean().seconds
        report.money = money(settings.hourly_rate, past_time, past.images, report.trend, seconds)
        report.money.wider = past_time is not time
    if summary.score is None:
        report.verdict = verdict.not_scored(
            left_out,
            compared=summary.images,
            unscored=unscored,
            dropped=dropped,
            unopened=sorted(unopened),
            model_version=source.model_version,
            filtered=selection.filters != Filters() and len(scored.images) > 0,
            from_file=source.project is None,
        )
    elif fair.score is None:
        report.verdict = verdict.no_fair_labels(report)
    elif unscored_types:
        report.verdict = verdict.mostly_unscored(report, unscored_types)
    else:
        report.verdict = verdict.scored(report, past)
    if gateway:
        gateway.add_to(report, worked, seen, whole)
    elif source.model_version is None:
        report.notices += one_name_notices(selection, None, breakdowns.unit(by_kind))
    report.decisions = decide(report)
    # The id follows from the content: equal reports have equal ids, wherever they were made.
    report.report_id = sha256(msgspec.json.encode(report)).hexdigest()[:20]
    return report


def thresholds_used(settings: Settings) -> list[Thresholds]:
    """Lists the thresholds that a report needs: its own, with nothing hidden, and with T1."""
    levels = dict.fromkeys((settings.confidence_threshold, 0.0, settings.t1 or 0.0))
    return [replace(settings.thresholds, confidence_threshold=level) for level in levels]


def _rescored(recent: Selection, settings: Settings, source: Source, below: float) -> Selection:
    """Returns the same images under another confidence threshold."""
    if below == settings.confidence_threshold:
        return recent
    other = source.reselect(replace(settings.thresholds, confidence_threshold=below))
    return other.only(recent.of_any_class)


def _with_hidden(recent: Selection, settings: Settings, source: Source, below: float) -> Selection:
    """Adds the regions that the gateway's cut-offs hid, under a confidence threshold."""
    thresholds = replace(settings.thresholds, confidence_threshold=below)
    return source.gateway.with_hidden(recent, thresholds) if source.gateway else recent


def _begin_confidence(
    recent: Selection,
    whole: Selection,
    in_force: Cutoffs,
    settings: Settings,
    source: Source,
    link: TaskUrl,
) -> Callable[[], tuple[Confidence, Suggested | None]]:
    """Starts the confidence section, which is a third of a large report's work."""
    hiding_t1 = None
    if t1 := settings.t1:
        hiding_t1 = _with_hidden(_rescored(recent, settings, source, t1), settings, source, t1)
    section = partial(confidence_section, whole, hiding_t1, in_force, settings, link)
    return begin(section, len(recent.status))


def all_inter(report: Report, selection: Selection) -> Inter:
    """Finds every Inter image, where the report lists only the first."""
    selection = latest(
        selection, report.newest_session, report.recent.images if report.recent else 0
    )
    found = confidence_subjects(selection, untrained_only=report.settings.untrained_only)
    subjects = found.regions if report.settings.inter_by == "regions" else found.views
    t1, t2 = report.confidence.t1, report.confidence.t2
    return find_inter(selection, subjects, t1, t2, partial(task_url, report.project))


def last_activity(images: Images) -> datetime | None:
    latest = images["annotated_at"].max(initial=0)
    return datetime.fromtimestamp(latest, UTC) if latest else None


def _left_out(selection: Selection) -> dict[str, int]:
    left_out = selection.matching & (selection.status != Status.COMPARED)
    counts = np.bincount(selection.status[left_out], minlength=len(Status))
    return {s.name.lower(): int(counts[s]) for s in Status if s != Status.COMPARED}


def _unreadable(selection: Selection) -> list[UnreadableAnnotation]:
    images = selection.scored.images
    found = sorted(
        (int(images["task"][row]), int(images["annotation"][row]), cause)
        for row, cause in selection.scored.texts(Topic.UNREADABLE, selection.matching)
    )
    return [UnreadableAnnotation(*entry) for entry in found[:MOST_LISTED]]


def _trusted(selection: Selection) -> Selection:
    """Leaves out flagged labelers' work, unless nothing else is scored."""
    trusted = selection.trusted()
    return trusted if trusted is selection or trusted.counts.any() else selection


def _times(
    work: Selection, past: Summary, current: Current | None, settings: Settings, source: Source
) -> tuple[LabelingTime | None, LabelingTime | None]:
    """Times the prelabels that labelers get now, and all past work. Mostly those are one."""
    remaining = source.remaining if settings.remaining is None else lambda: settings.remaining
    experiment, wanted = source.experiment, work.as_served_now()
    blind, past_blind = (experiment.time, experiment.past_time) if experiment else (None, None)
    time = past_time = time_of(work, past.score, source.baseline, past_blind, remaining)
    if not wanted.all():
        now = work.only(wanted)
        time = time_of(now, points.summarize(now.counts).score, source.baseline, blind, remaining)
    if time and time.on_remaining and current:
        time.saved_seconds = time.by_hand_seconds * current.score * time.on_images
    return time, past_time
