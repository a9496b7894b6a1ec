"""The compact summary of a report."""

from rich import box
from rich.table import Table

from headstart.analysis.breakdowns import unit
from headstart.analysis.counts import OUTCOMES
from headstart.cli.terminal import console, say
from headstart.gateway.experiment import describe_anchoring, describe_time
from headstart.report.building import Report
from headstart.text import duration, percent


def print_report(report: Report, title: str) -> None:
    verdict = report.verdict
    say(f"{title}: {verdict.headline}", "bold")
    say(verdict.text)
    for check in verdict.checks:
        say(f"- {check}")
    if report.summary.score is not None:
        console().print(_outcomes(report))
    if verdict.trend:
        say(f"Trend: {verdict.trend.title}. {verdict.trend.evidence} {verdict.trend.action}")
    for line in _details(report):
        say(line)
    if report.eval:
        say(f"Eval set: {report.eval.words.title}. {report.eval.words.evidence}")
    for notice in report.notices:
        say(f"Note: {notice}", "yellow")


def _outcomes(report: Report) -> Table:
    summary = report.summary
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in ("score", "level", f"{unit(report.by_kind)}s", *OUTCOMES):
        table.add_column(name.replace("_", " ").capitalize(), justify="right")
    counts = (f"{getattr(summary, name):,}" for name in ("images", *OUTCOMES))
    table.add_row(percent(summary.score or 0), report.efficiency_level, *counts)
    return table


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
    if experiment := report.experiment:
        line = describe_time(experiment.time, each) if experiment.time else "Too small so far."
        if more := experiment.more_blind_images:
            line += (
                f" A firm answer needs {'about' if experiment.time else 'at least'} {more:,} more."
            )
        lines.append(f"Blind sample: {line}")
        if experiment.anchoring and not experiment.anchoring.clear:  # a clear one is a notice
            lines.append(f"Anchoring: {describe_anchoring(experiment.anchoring)}")
    confidence = report.confidence
    if (curve := confidence.regions).auc is not None:
        t2 = "none yet" if curve.suggested_t2 is None else curve.suggested_t2
        lines.append(
            f"Confidence: AUC {curve.auc:.3f} ({curve.reading}). "
            f"Suggested T1: {confidence.suggested_t1}; T2: {t2}."
        )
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
