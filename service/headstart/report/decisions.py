"""The four decisions that a report leads with, each with its evidence and the next step."""

import shlex
from collections.abc import Iterator
from math import inf
from typing import TYPE_CHECKING, Literal

from headstart.analysis.breakdowns import noun, unit
from headstart.analysis.classes import ClassFigures
from headstart.analysis.untouched import describe_flag
from headstart.gateway.findings import describe_anchoring
from headstart.report import savings
from headstart.text import Advice, counted, percent

if TYPE_CHECKING:
    from headstart.report.building import Report

MOST_CLASSES_NAMED = 3
FEWEST_IMAGES = 20
SLIGHT = 0.1  # of the by-hand time
HELPFUL = 0.4  # the score at which the level "moderate" starts

Question = Literal["prelabels", "labeling", "classes", "problems"]
DecisionAnswer = Literal["yes", "no", "unclear"]


class Decision(Advice):
    """`title` is the answer in words, and `action` the next step."""

    topic: Question
    question: str
    answer: DecisionAnswer


_Found = tuple[DecisionAnswer, Advice]


def decide(report: "Report") -> list[Decision]:
    """Reads only the report's figures, so it cannot contradict them."""
    each = unit(report.by_kind)
    questions: dict[Question, tuple[str, _Found]] = {
        "prelabels": ("Keep the prelabels?", _prelabels(report, each)),
        "labeling": ("Keep labeling?", _labeling(report, each)),
        "classes": ("Which classes need work?", _classes(report, each)),
        "problems": ("Is anything wrong?", _problems(report, each)),
    }
    answer, words = questions["prelabels"][1]
    if report.cutoffs.too_new and answer != "yes":
        words.action = f"The gateway has just changed. Label some more {each}s, and look again."
    return [
        Decision(words.title, words.evidence.strip(), words.action, topic, question, answer)
        for topic, (question, (answer, words)) in questions.items()
    ]


def _prelabels(report: "Report", each: str) -> _Found:
    current = report.current
    if current is None:
        return _not_yet(report)
    score = (
        f"The current model scores {percent(current.score)} "
        f"(95% interval {percent(current.low)} to {percent(current.high)})."
    )
    state, time = report.trend.state, report.time
    if state in ("regressed", "stalled") and current.representative and current.high < HELPFUL:
        action = "Go back to a version that worked, or label without prelabels until there is one."
        return "no", Advice("Not from this model: most of them are wrong", score, action)

    worth = savings.describe_saved_money(report.money)
    if time and (measured := time.measured):
        evidence = f"{savings.describe_measurement(time, each)} {worth}"
        if not measured.clear and measured.high < SLIGHT * time.by_hand_seconds:
            action = "Improve the model or cut off its weakest predictions, and measure again."
            return "no", Advice("Not for speed: they save little or no time", evidence, action)
        if not measured.clear:
            action = f"Time more {each}s without prelabels, picked at random, to narrow this down."
            return "unclear", Advice("Not proven: no clear time saving", evidence, action)
        if measured.saved_per_image < 0:
            action = "Cut off the least confident predictions, or switch prelabeling off."
            return "no", Advice("No: they slow labelers down", evidence, action)
        if state == "regressed":
            action = "Fix the fall first: the saving was measured mostly before it."
            return "unclear", Advice("They saved time, but the score has fallen", evidence, action)
        share = percent(measured.saved_per_image / time.by_hand_seconds)
        return "yes", Advice(f"Yes: they save {share} of the time", evidence, "Keep prelabeling.")

    evidence = f"{score} The time saved is not measured. {worth}"
    action = f"To measure it, label five or more {each}s that have no prediction."
    if report.filters.label is not None:
        evidence, action = score, "Clear the class filter to see the time saved."
    elif time:
        action = f"To measure it, time five or more {each}s with prelabels, and five without."
    if current.images < FEWEST_IMAGES:
        return "unclear", Advice(f"Too few {each}s to say", evidence, action)
    if not current.representative:
        return "unclear", Advice(f"Not known: the recent {each}s are not typical", evidence, action)
    if current.low >= HELPFUL:
        return "yes", Advice("Probably: they do much of the work", evidence, action)
    if current.high < HELPFUL:
        return "unclear", Advice("Doubtful: most of them need redoing", evidence, action)
    return "unclear", Advice("Too close to call", evidence, action)


def _labeling(report: "Report", each: str) -> _Found:
    if not (words := report.verdict.trend):
        return _not_yet(report)
    state, title = report.trend.state, words.title
    if state in ("regressed", "stalled"):
        evidence = f"{title}, so nothing can be said of what more labels would add."
        return "unclear", Advice("First fix what is wrong", evidence, words.action)
    answers: dict[str, DecisionAnswer] = {"improving": "yes", "plateau": "no", "fixed_model": "no"}
    answer = answers.get(state, "unclear")
    if answer != "unclear":
        lead = "Not for training" if state == "fixed_model" else answer.capitalize()
        title = f"{lead}: {title[0].lower()}{title[1:]}"
    cost = savings.describe_next_point(report.money, each)
    return answer, Advice(title, f"{words.evidence} {cost}", words.action)


def _classes(report: "Report", each: str) -> _Found:
    if not (report.classes and report.classes.rows and report.recent and _has_level(report)):
        return _not_yet(report)
    later = f"Look again after more {each}s."
    if report.as_worked:
        evidence = "The class figures are a what-if: they leave out predictions that labelers saw."
        action = "Set `confidence_threshold` to 0 for advice on each class."
        return "unclear", Advice("Not judged in a what-if", evidence, action)
    if report.trend.reason == "changing_classes":
        evidence = (
            f"The recent {each}s hold only some of the classes, which may be new to the model."
        )
        return "unclear", Advice("Not known in this order", evidence, "Label in random order.")
    source = f"From {report.recent.describe(each)}"
    if report.current and not report.current.representative:
        source += ", which are not typical"
    advised = [row for row in report.classes.rows if row.advice]
    if report.recent.images < FEWEST_IMAGES:
        evidence = f"The class figures rest on only {counted(report.recent.images, each)}."
        return "unclear", Advice(f"Too few {each}s to say", evidence, later)
    if not advised:
        evidence = f"{source}: no class stands out for the work that it causes."
        return "no", Advice("None for now", evidence, later)

    named = sorted(advised, key=lambda row: row.advice == "fix")[:MOST_CLASSES_NAMED]
    verbs = {"switch_off": "switch off", "cut_off": "cut off", "fix": "fix"}
    title = "; ".join(
        f"{verb} {', '.join(names)}"
        for advice, verb in verbs.items()
        if (names := [_name(row) for row in named if row.advice == advice])
    )
    first = named[0]
    work = percent(sum(row.work_share for row in named))
    regions = percent(sum(row.region_share for row in named))
    shares = f": {work} of the correcting, on {regions} of the {noun(report.by_kind)}"
    evidence = f"{source}{shares if first.region_share < 1 else ''}. {_weakness(first)}"
    return "yes", Advice(title[0].upper() + title[1:], evidence, _class_step(report, first))


def _name(row: ClassFigures) -> str:
    return f"“{row.label}”" if row.label else "regions with no label"


def _weakness(row: ClassFigures) -> str:
    if not row.labeled:
        predictions = counted(row.predicted, "prediction")
        return f"Labelers never used {_name(row)}: they deleted or changed its {predictions}."
    if row.advice != "fix":
        below = "" if row.cutoff is None else f" below a confidence of {row.cutoff:g}"
        return f"Predictions of {_name(row)}{below} make more work than they save."
    rates = {"precision": row.precision, "recall": row.recall}
    known = [f"{name} is {percent(rate.value)}" for name, rate in rates.items() if rate]
    if row.outcomes.adjusted > row.predicted / 2:
        known.append("most predictions are adjusted")
    return f"For {_name(row)}, {' and '.join(known)}."


def _class_step(report: "Report", row: ClassFigures) -> str:
    if row.advice == "fix" and not row.labeled:
        return (
            f"If the labeling config has no {_name(row)}, have the backend rename it or leave it "
            "out. Otherwise look at its corrections."
        )
    if row.advice == "fix":
        step = f"Look at the corrections of {_name(row)}, and train on more examples of it."
        if (applied := report.cutoffs.applied) and applied.cutoffs.of(row.label):
            step += " What its cut-off hides counts as missed."
        return step + (
            f" The model often takes it for “{row.mistaken_for}”." if row.mistaken_for else ""
        )
    if report.project is None or not row.label:
        return "Have the backend leave those predictions out."
    rule, suggested = f"{row.label}={row.cutoff or 'off'}", report.cutoffs.suggested
    whole = suggested and suggested.enough_images and not report.filters.as_query()
    does_it = suggested and suggested.cutoffs.of(row.label) == (row.cutoff or inf)
    how = "--suggested" if whole and does_it else f"--class {shlex.quote(rule)}"
    command = f"headstart cutoff {report.project.id} {how}"
    return f"Hide those predictions in the backend, or at the gateway with `{command}`."


def _problems(report: "Report", each: str) -> _Found:
    problems = list(_each_problem(report, each))
    if not problems and not _has_level(report):
        return _not_yet(report)
    if not problems:
        evidence = "Every annotation could be read. " + (
            "Whether the score has fallen cannot be told yet."
            if report.trend.state in ("too_early", "cannot_tell")
            else "The score shows no clear fall."
        )
        if len(report.by_labeler) > 1:
            evidence += " No labeler is flagged."
        return "no", Advice("Nothing found", evidence, "None needed.")
    first, *rest = problems
    also = f" Also: {'; '.join(problem.title for problem in rest)}." if rest else ""
    return "yes", Advice(first.title, first.evidence + also, first.action)


def _each_problem(report: "Report", each: str) -> Iterator[Advice]:
    """Lists what is wrong, the gravest first."""
    if report.trend.state in ("regressed", "stalled") and (words := report.verdict.trend):
        yield words
    for flag in report.flags:
        yield describe_flag(flag, each, report.project.id if report.project else None)
    if report.eval and (report.eval.drop or report.eval.divergence):
        yield report.eval.words
    notices = report.notices
    if report.experiment and (anchoring := report.experiment.anchoring) and anchoring.clear:
        evidence = describe_anchoring(anchoring)
        notices = [notice for notice in notices if notice != evidence]
        action = "Have a sample of prelabeled work reviewed."
        yield Advice("Mistakes are waved through", evidence, action)
    if unreadable := report.left_out["unreadable"]:
        yield Advice(
            f"{counted(unreadable, 'annotation')} could not be read",
            "The score leaves out what it cannot read.",
            "The report lists the tasks and the causes. Fix them in Label Studio.",
        )
    if notices:
        yield Advice(
            f"The figures come with {counted(len(notices), 'warning')}",
            "Each says what is missing or doubtful in the data.",
            "Read the full report's notes before you act on the figures.",
        )


def _has_level(report: "Report") -> bool:
    """False with no score, and with one that covers only the smaller part of the work."""
    return report.efficiency_level != "not_scored_yet"


def _not_yet(report: "Report") -> _Found:
    if report.summary.score is None or report.verdict.checks:
        action = next(iter(report.verdict.checks), "Submit a task that opens with prelabels.")
        return "unclear", Advice("Not known yet", report.verdict.text, action)
    if not _has_level(report):
        return "unclear", Advice("Not known", report.verdict.text, "Go by the measured time alone.")
    evidence = "None of the selected work speaks for the current model."
    return "unclear", Advice("Not known yet", evidence, "Widen the filters, or label more.")
