"""The brief: a report for a manager, which names nobody and quotes nothing from a task."""

from msgspec.structs import replace

from headstart.report.building import Report
from headstart.report.decisions import decide

MOST_LINE_POINTS = 40


def without_names(report: Report) -> Report:
    """Words the decisions again, with each flagged labeler as "A labeler"."""
    unnamed = replace(report, flags=[replace(flag, name="A labeler") for flag in report.flags])
    return replace(unnamed, decisions=decide(unnamed))


def score_line(report: Report) -> list[float]:
    """The report's points, pooled into few enough for a small chart."""
    points = [(point.score, point.total) for point in report.points if point.score is not None]
    size = -(-len(points) // MOST_LINE_POINTS) or 1
    groups = (points[start : start + size] for start in range(0, len(points), size))
    return [sum(s * n for s, n in group) / sum(n for _, n in group) for group in groups]
