"""Presents the results of `headstart eval`."""

from typing import TYPE_CHECKING

import msgspec

from headstart.cli.terminal import print_json, print_line, print_table
from headstart.evalset.clean_score import CleanScore, VersionScore
from headstart.metrics.evaluation import METRIC_NAMES, Difference, show, show_difference
from headstart.store.eval_records import LabelingStatus, UnsettledTask
from headstart.text import counted

if TYPE_CHECKING:
    from headstart.metrics.fair_labels import ScoredFile
    from headstart.metrics.gate import Gate

MOST_ROWS = 30
_CLASS_METRICS = ("map", "map50", "precision", "recall", "f1")


def print_scores(
    new: "ScoredFile",
    baseline: str | None,
    difference: dict[str, Difference],
    stored: VersionScore | None,
    gate: "Gate | None",
    as_json: bool,
) -> None:
    scores = new.scored.evaluation
    if as_json:
        found = {"model_version": new.version, **msgspec.to_builtins(scores)}
        found |= {"id": stored.id, "live": stored.live} if stored else {}
        found |= {"label_origins": new.by_origin}
        print_json(found | {"baseline": baseline, "difference": difference, "gate": gate})
        return

    role = "" if stored is None else " (live)" if stored.live else " (a candidate)"
    notices, apart = scores.notices, new.by_origin
    if new.fair:
        scores = new.fair.evaluation
    else:
        baseline, difference = None, {}
    against = f", against {baseline}" if baseline else ""
    images = counted(scores.images, "image")
    if apart:
        images += " labeled with no prelabels" if new.fair else " whose labels began as prelabels"
    print_line(f"{new.version or 'The predictions'}{role}, on {images}{against}:")
    rows = []
    for name, title in METRIC_NAMES.items():
        if scores.repeats_accuracy(name):
            continue
        if (value := getattr(scores, name)) is not None:
            around = scores.intervals.get(name)
            interval = f"{show(name, around.low)} to {show(name, around.high)}" if around else "–"
            change = [show_difference(name, difference[name])] if name in difference else []
            rows.append([title, show(name, value), interval, *change])
    print_table(["", ">Score", ">95% interval", *([">Change"] if difference else [])], rows)
    print_table(
        ["Class", ">True", *(f">{METRIC_NAMES[name]}" for name in _CLASS_METRICS)],
        [
            [row.label, row.truth, *(_cell(row, name) for name in _CLASS_METRICS)]
            for row in scores.by_class
        ],
        MOST_ROWS,
    )
    if apart and new.fair:
        rest, metric = apart.prelabels, apart.prelabels.headline
        print_line(
            f"Set apart: {METRIC_NAMES[metric]} is {_cell(rest, metric)} on the "
            f"{counted(rest.images, 'image')} whose labels began as prelabels."
        )
    for notice in notices:
        print_line(f"Note: {notice}")
    if gate:
        print_line(f"The gate {'passed' if gate.passed else 'FAILED'}.")
        for reason in gate.reasons:
            print_line(f"  - {reason}")


def print_status(found: CleanScore, as_json: bool) -> None:
    if as_json:
        print_json(found)
        return

    info, words = found.set, found.words
    episodes = f" from {counted(info.episodes, 'episode')}" if info.episodes else ""
    print_line(
        f"Eval set {info.number}, {info.state}: {counted(info.frames, 'frame')}{episodes}, "
        f"{counted(found.age_days, 'day')} old. {found.url or ''}"
    )
    if info.sha256:
        print_line(f"SHA-256: {info.sha256}")
    print_line(f"{words.title}. {words.evidence} {words.action}")
    metric = found.metric or ""

    def row(one: VersionScore) -> list[object]:
        change = one.difference.get(metric)
        shown = show_difference(metric, change) if change else "–"
        return [one.version, _cell(one.scores, metric), shown]

    if found.versions:
        print_table(
            ["Version", f">{METRIC_NAMES[metric]}", ">Change", ">Assistance", ">Id"],
            [[*row(v), _cell(v.assistance, "score"), v.id] for v in found.versions[-MOST_ROWS:]],
        )
    if found.candidates:
        print_table(
            ["Candidate", f">{METRIC_NAMES[metric]}", ">Against the live version", ">Id"],
            [[*row(one), one.id] for one in found.candidates[-MOST_ROWS:]],
        )
    for notice in found.notices:
        print_line(f"Note: {notice}")


def print_progress(project_id: int, progress: LabelingStatus, as_json: bool) -> None:
    if as_json:
        print_json(progress)
        return
    print_open(progress.open)
    print_line(
        f"Settled: {progress.settled:,}. Open: {len(progress.open):,}. "
        f"Waiting for labelers: {progress.unlabeled:,}."
    )
    if progress.open:
        print_line(
            "Fix the labels in Label Studio, or decide on the Eval set page or with "
            f"`headstart eval resolve {project_id} --task ID --keep ANNOTATION`."
        )
    if progress.unlabeled:
        print_line(
            "Have labelers use Label All Tasks: the table's quick view shows the other's work."
        )


def print_open(tasks: list[UnsettledTask]) -> None:
    for task in tasks:
        by = ", ".join(
            f"annotation {one.annotation} by {one.name or f'user {one.labeler}'}"
            for one in task.annotations
        )
        print_line(f"Task {task.task} ({by or 'no annotation'}) {task.url or ''}")
        for problem in task.problems:
            print_line(f"  - {problem.text}")


def _cell(scores: object, name: str) -> str:
    value = getattr(scores, name, None)
    return "–" if value is None else show(name, value)
