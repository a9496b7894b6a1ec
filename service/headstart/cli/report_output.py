"""A report in the terminal."""

from headstart.analysis.breakdowns import unit
from headstart.analysis.counts import OUTCOMES, level_of
from headstart.analysis.interval import Estimate
from headstart.cli.terminal import print_table, say
from headstart.gateway.findings import describe_anchoring, describe_comparison, describe_sample
from headstart.report.brief import without_names
from headstart.report.building import Report
from headstart.routing.next_words import describe_fill
from headstart.text import counted, duration, percent

MOST_ROWS = 10


def print_report(report: Report, title: str) -> None:
    verdict = report.verdict
    say(f"{title}: {verdict.headline}", "bold")
    _print_filters(report)
    say(verdict.text)
    for check in verdict.checks:
        say(f"- {check}")
    _print_decisions(report)
    if report.summary.score is not None:
        _print_outcomes(report)
        _print_classes(report)
        _print_labelers(report)
        say("")
    if verdict.trend and not report.decisions:  # a report that was kept without them
        say(f"Trend: {verdict.trend.title}. {verdict.trend.evidence} {verdict.trend.action}")
    for line in (*report.sample_notes, *_details(report)):
        say(line)
    if report.accept and (words := report.accept.words):
        say(f"Accept: {words.title}. {words.evidence}")
    if report.next:
        say(f"Label next: {describe_fill(report.next)[0]}")
    if report.eval:
        say(f"Eval set: {report.eval.words.title}. {report.eval.words.evidence}")
    for notice in report.notices:
        say(f"Note: {notice}", "yellow")


def print_brief(report: Report, title: str) -> None:
    say(f"{title}: {report.verdict.headline}", "bold")
    _print_filters(report)
    say(report.verdict.text)
    _print_decisions(without_names(report))


def _print_filters(report: Report) -> None:
    if filters := report.filters.describe():
        say(f"Filters: {filters}", "yellow")


def _print_decisions(report: Report) -> None:
    for decision in report.decisions:
        if report.efficiency_level != "not_scored_yet" or decision.answer == "yes":
            say("")
            say(f"{decision.question} {decision.title}.", "bold")
            say(decision.evidence)
            say(f"Next: {decision.action}")


def _print_outcomes(report: Report) -> None:
    rows = {"Past work": report.summary}
    if report.as_worked:
        rows = {"What-if": report.summary, "As worked": report.as_worked}
    apart = None
    if (origins := report.label_origins) and origins.other_prelabels.images:
        apart = origins.other_prelabels
        rows = {"Fair labels": origins.fair, "Another model's": apart}
    has_level = report.efficiency_level != "not_scored_yet"
    columns = ("images", *OUTCOMES)
    names = ("score", "level", f"{unit(report.by_kind)}s", *OUTCOMES)
    print_table(
        ["", *(">" + name.removeprefix("class_").capitalize() for name in names)],
        [
            [
                name,
                percent(row.score or 0),
                level_of(row.score) if has_level and row is not apart else "none",
                *(getattr(row, c) for c in columns),
            ]
            for name, row in rows.items()
            if row.images
        ],
    )


def _print_classes(report: Report) -> None:
    if not (report.classes and report.recent):
        return
    rates = report.classes.rates()
    say("")
    which = "Classes, as a what-if" if report.as_worked else "Classes"
    say(f"{which}, from {report.recent.describe(unit(report.by_kind))}, with 95% intervals:")
    print_table(
        ["Class", ">Work", *(f">{name.capitalize()}" for name in rates)],
        [
            [
                row.label or "(no label)",
                percent(row.work_share),
                *(_rate(getattr(row, name)) for name in rates),
            ]
            for row in report.classes.rows
        ],
        MOST_ROWS,
    )


def _rate(rate: Estimate | None) -> str:
    return f"{percent(rate.value)} ({rate.low * 100:.0f}-{rate.high * 100:.0f})" if rate else "-"


def _print_labelers(report: Report) -> None:
    """The flagged come first, so that the cut to a few rows never hides one."""
    each = unit(report.by_kind)
    print_table(
        ["Labeler", ">Id", f">{each.capitalize()}s", ">Score", ">Untouched", f">Per {each}", ""],
        [
            [
                row.name,
                str(row.labeler),
                row.images,
                *("-" if x is None else percent(x) for x in (row.score, row.untouched_share)),
                "-" if row.seconds_per_image is None else duration(row.seconds_per_image),
                "flagged" if row.flagged else "",
            ]
            for row in sorted(report.by_labeler, key=lambda row: not row.flagged)
        ],
        MOST_ROWS,
    )
    if (shared := report.agreement) and shared.agreement is not None:
        tasks = counted(shared.tasks, "task")
        say(f"Agreement where two labeled one task: {percent(shared.agreement)}, on {tasks}.")


def _details(report: Report) -> list[str]:
    lines, each = [], unit(report.by_kind)
    if time := report.time:
        line = (
            f"Time per {each}: {duration(time.by_hand_seconds)} by hand; "
            f"with prelabels {duration(time.with_prelabels_seconds)} estimated"
        )
        if time.measured:
            line += f", {duration(time.measured.with_prelabels_seconds)} measured"
        lines.append(f"{line}.")
    if report.comparison and report.project:
        words = describe_comparison(report.comparison, report.project.id, each)
        lines.append(f"Challenger: {words.title}. {words.evidence} {words.action}")
    if report.text:
        lines.append(f"Text: {report.text.describe()}")
    if experiment := report.experiment:
        shown = experiment.time if not time or time.by_experiment else None
        lines.append(f"Blind sample: {describe_sample(experiment, shown, each)}")
        if experiment.anchoring and not experiment.anchoring.clear:  # a clear one is a notice
            lines.append(f"Anchoring: {describe_anchoring(experiment.anchoring)}")
    confidence = report.confidence
    if (curve := confidence.regions).auc is not None:
        source = f", from {report.recent.describe(each)}" if report.recent else ""
        t2 = "none yet" if curve.suggested_t2 is None else curve.suggested_t2
        lines.append(
            f"Confidence{source}: AUC {curve.auc:.3f} ({curve.reading}). "
            f"Suggested T1, the cut-off: {confidence.suggested_t1}; T2: {t2}."
        )
    suggested = report.cutoffs.suggested
    if report.cutoffs.applied or (suggested and not suggested.in_force):
        lines.append(f"Cut-offs: {' '.join(report.cutoffs.describe(each))}")
    if report.settings.t1 and confidence.what_if.score is not None:
        lines.append(
            f"Hiding regions below T1 would have scored {percent(confidence.what_if.score)}."
        )
    for heading, counts in (("Left out", report.left_out), ("Not scored", report.unscored_results)):
        if parts := [f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n]:
            lines.append(f"{heading}: {', '.join(parts)}.")
    if report.dropped_below_confidence:
        lines.append(f"Below the confidence threshold: {report.dropped_below_confidence:,}.")
    lines += [f"Unreadable: task {bad.task}: {bad.cause}" for bad in report.unreadable[:5]]
    return lines
