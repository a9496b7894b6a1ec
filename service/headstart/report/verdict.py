"""The report's findings in plain words."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from headstart.analysis.breakdowns import noun, unit
from headstart.analysis.counts import level_of
from headstart.analysis.labeling_time import LabelingTime, by_hand, working_times
from headstart.analysis.outlook import Current
from headstart.analysis.points import Summary
from headstart.analysis.scored import Images, Topic
from headstart.analysis.selection import Selection
from headstart.analysis.trend import Trend
from headstart.analysis.trend_words import describe_trend
from headstart.report import savings
from headstart.text import Advice, counted, duration, percent

if TYPE_CHECKING:
    from headstart.report.building import Report

_REASONS = {
    "skipped": "The labeler skipped the task.",
    "copied": "A copy of another annotation.",
    "auto_accepted": "Made from a prediction with no labeler looking at it.",
    "no_prediction": "Labeled with no prelabels.",
    "prediction_unknown": "Prelabels were used, or may have been, but their content is not known.",
    "unreadable": "The annotation or its prediction could not be read.",
}

_HEADLINES = {
    "low": "Labelers redo most of the prelabels",
    "moderate": "The prelabels help, but need a lot of correcting",
    "high": "The prelabels do most of the work",
    "excellent": "The prelabels need almost no correcting",
}
_FIXED_MODEL_HEADLINES = {
    "low": "Labelers would redo most of this model's prelabels",
    "moderate": "This model's prelabels would need a lot of correcting",
    "high": "This model's prelabels would do most of the work",
    "excellent": "This model's prelabels would need almost no correcting",
}
_ONLY_IDS = (
    "This file names predictions by id and does not hold their content. With a live ML backend "
    "the Export button never gives it, nor does target storage. Put the file that you imported "
    "them from into one folder with it and score the folder, or run `headstart connect PROJECT_ID`."
)
_GONE = (
    "Their prediction was deleted before Headstart saw it, or a resumed draft left no trace of "
    "which one it began with. Keep old predictions until their tasks are labeled."
)


class Verdict(Struct):
    headline: str
    text: str
    checks: list[str] = []  # what to look at, when there is no score
    trend: Advice | None = None


def reason(name: str, model_version: str | None) -> str:
    """Why annotations were left out."""
    if name == "no_prediction" and model_version is not None:
        return "The task has no prediction of this model version."
    return _REASONS[name]


def scored(report: "Report", past: Summary) -> Verdict:
    """Words a report that has a score. `past` is the work as it was done, less flagged work."""
    each, time, version = unit(report.by_kind), report.time, report.model_version
    current = report.current
    level = level_of(current.score if current else past.score or 0)
    headline = (_HEADLINES if version is None else _FIXED_MODEL_HEADLINES)[level]
    sentences = []
    if time and time.measured:
        sentences.append(savings.describe_measurement(time, each))
        sentences.append(_total_time(time, report.trend, each))
        headline = savings.measured_headline(time)
    sentences.append(_scores(past, current, each))
    sentences.append(_outcomes(past, noun(report.by_kind), version))
    if time and not time.measured:
        sentences.append(
            f"The prelabels {'save' if version is None else 'would save'} an estimated "
            f"{duration(time.saved_seconds)} on {savings.images_meant(time, each)}."
        )
    if version is not None:
        sentences.append(f'This grades model version "{version}", whether or not labelers saw it.')
        sentences += _label_origins(report, each)
    sentences.append(_flagged(report, each))
    if report.as_worked:
        sentences.append(_what_if(report))
    text = " ".join(filter(None, sentences))
    return Verdict(headline, text, trend=describe_trend(report.trend, each))


def no_fair_labels(report: "Report") -> Verdict:
    """Words a fixed model's report in which all labels began as another model's prelabels."""
    sentences = _label_origins(report, unit(report.by_kind))
    checks = [
        "Grade it on annotations made with no prelabels: label some tasks with prelabeling off, "
        "and import this version's predictions for them.",
        f"`headstart compare {report.project.id if report.project else 'PROJECT_ID'}` says what "
        "fair evidence a connected project has.",
    ]
    text = " ".join([f'No labels can grade version "{report.model_version}" fairly.', *sentences])
    return Verdict("These labels favour another model", text, checks)


def _label_origins(report: "Report", unit: str) -> list[str]:
    """Gives the score on labels that favour another model, and says if any favour this one."""
    assert report.label_origins
    origins, sentences = report.label_origins, []
    if (other := origins.other_prelabels).score is not None:
        names = ", ".join(f'"{version}"' for version in origins.other_versions[:3])
        more = ", …" if origins.other_versions[3:] else ""
        whose = f"another model's prelabels ({names}{more})" if names else "unknown prelabels"
        sentences.append(
            f"Set apart: {counted(other.images, unit)} whose labels began as {whose}. It scores "
            f"{percent(other.score)} there, which says little: labelers keep what is nearly right."
        )
    if own := origins.own_prelabels.images:
        sentences.append(
            f"On {counted(own, unit)} the labels began as its own prelabels and favour it, so do "
            "not compare its score with another version's on them."
        )
    return sentences


def mostly_unscored(report: "Report", types: Sequence[str]) -> Verdict:
    """Words a report whose score covers the smaller part of the work, and so has no level."""
    each, time, summary = unit(report.by_kind), report.time, report.summary
    count = sum(report.unscored_results.get(type_, 0) for type_ in types)
    sentences = [
        f"{counted(count, 'result')} in predictions and annotations are of a kind that is not "
        f"scored ({', '.join(types)}), so there is no efficiency level.",
        f"The {noun(report.by_kind)} alone score {percent(summary.score or 0)} on "
        f"{counted(summary.images, each)}, which says little about the labelers' work.",
        savings.describe_measurement(time, each) if time and time.measured else "",
    ]
    trend = describe_trend(report.trend, each)
    trend.evidence = f"This is about the {noun(report.by_kind)} alone. {trend.evidence}"
    text = " ".join(filter(None, sentences))
    return Verdict("Most results are of an unscored kind", text, trend=trend)


def _total_time(time: LabelingTime, trend: Trend, unit: str) -> str:
    """The measured saving over many images. One that is unclear, or overtaken, gives no total."""
    assert time.measured
    if not time.measured.clear or (time.on_remaining and trend.state == "regressed"):
        return ""
    total = duration(abs(time.measured.saved_seconds))
    return f"At that rate, it comes to {total} on {savings.images_meant(time, unit)}."


def _outcomes(past: Summary, regions: str, model_version: str | None) -> str:
    counts = {
        "kept as predicted": past.kept,
        "corrected": past.adjusted + past.class_changed,
        "deleted": past.deleted,
        "added by hand": past.missed,
    }
    listed = "; ".join(f"{name}: {count:,}" for name, count in counts.items() if count)
    return f"{regions.capitalize()} {'' if model_version is None else 'that would be '}{listed}."


def _what_if(report: "Report") -> str:
    return (
        f"Labelers saw the {counted(report.dropped_below_confidence, 'prediction')} below a "
        f"confidence of {report.settings.confidence_threshold:g}. As a what-if, hiding those would "
        f"have scored {percent(report.summary.score or 0)} on all past work."
    )


def _flagged(report: "Report", unit: str) -> str:
    """Says whose work was left out, or that nobody else's is selected."""
    flagged = [row for row in report.by_labeler if row.flagged]
    if not flagged:
        return ""
    who = f"{counted(len(flagged), 'labeler')} flagged for submitting untouched"
    images = sum(row.images for row in flagged)
    if len(flagged) == len(report.by_labeler):
        return f"All of this is the work of {who}, so it says little about the model."
    return f"This leaves out {counted(images, unit)} by {who}."


def _scores(summary: Summary, current: Current | None, unit: str) -> str:
    """States the current model's score, and that of all past work where the two differ."""
    past = f"{percent(summary.score or 0)} on {counted(summary.images, unit)}"
    if current is None or (current.score, current.images) == (summary.score, summary.images):
        words = f"The assistance score is {past}."
    else:
        version = f', "{current.version}",' if current.version else ""
        words = (
            f"The current model{version} scores {percent(current.score)} (95% interval: "
            f"{percent(current.low)} to {percent(current.high)}). Past work scored {past}."
        )
    if current and not current.representative:
        words += f" The recent {unit}s are unlike the rest, so others may score differently."
    return words


def not_scored(
    left_out: Mapping[str, int],
    *,
    compared: int,
    unscored: Mapping[str, int],
    dropped: int,
    unopened: Sequence[str],
    model_version: str | None,
    filtered: bool,
    from_file: bool,
) -> Verdict:
    """Why there is no score, and what to check."""
    checks = []
    if compared:
        why = f"The {counted(compared, 'compared image')} had no region to score on either side."
        if unscored:
            checks.append(f"Results of these kinds are not scored: {', '.join(sorted(unscored))}.")
        if dropped:
            checks.append("Every predicted region is below the confidence threshold. Lower it.")
    elif filtered:
        why = "No compared image fits the filters."
        checks.append("Widen the filters, or clear them.")
    elif any(left_out.values()):
        reasons = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in left_out.items() if n)
        why = f"No annotation could be compared: {reasons}."
        checks = _checks(left_out, unopened, model_version, from_file)
    else:
        why = "There are no annotations yet."
        checks.append(
            "Submit a task with prelabels, and export the project again as JSON."
            if from_file
            else "Submit a task with prelabels. If it does not show here, run `headstart doctor`."
        )
    return Verdict("Not scored yet", why, checks)


def _checks(
    left_out: Mapping[str, int], unopened: Sequence[str], model_version: str | None, from_file: bool
) -> list[str]:
    checks = []
    versions = ", ".join(f'"{version}"' for version in unopened[:20])
    if left_out["prediction_unknown"]:
        checks.append(_ONLY_IDS if from_file else _GONE)
    if left_out["no_prediction"] and model_version is not None:
        there = f" The annotated tasks have these versions: {versions}." if unopened else ""
        which = "other annotated" if left_out["prediction_unknown"] else "annotated"
        checks.append(f'No {which} task has a prediction of version "{model_version}".{there}')
    elif left_out["no_prediction"]:
        checks.append(
            f"On {counted(left_out['no_prediction'], 'task')}, labelers started from a blank "
            "canvas. If that was not meant, check in Label Studio that the tasks have "
            "predictions with regions, and that Settings > Annotation > Prelabeling is on and "
            "names their model version."
        )
        if unopened:
            checks.append(
                "There are predictions that nobody opened. `headstart score EXPORT "
                f"--model-version V` grades them against the labels, where V is one of: {versions}."
            )
    if left_out["auto_accepted"]:
        checks.append(
            "Annotations made from predictions in bulk say nothing about a labeler's work. "
            "Have someone open and submit tasks."
        )
    if left_out["unreadable"]:
        checks.append("Fix the unreadable annotations. The report lists each with its cause.")
    return checks or ["Submit a task that opens with prelabels."]


def notices(summary: Summary, left_out: Mapping[str, int], from_file: bool) -> list[str]:
    """What a reader must know before trusting a score."""
    unknown = left_out["prediction_unknown"]
    if summary.score is None or unknown * 10 < summary.images:
        return []
    return [
        f"The score leaves out {counted(unknown, 'annotation')} whose prelabels are not known. "
        + ("`headstart connect PROJECT_ID` may find them in Label Studio." if from_file else _GONE)
    ]


def baseline_notices(baseline: Images | None) -> list[str]:
    """Warns when the baseline that the user named gives no by-hand time."""
    if baseline is None or not len(baseline):
        return []
    if len(working_times(baseline["lead_time"][by_hand(baseline)]).seconds):
        return []
    return [
        "The by-hand baseline has no timed annotation on a task without prelabels, so it gives no "
        "labeling time. Name one whose tasks had no predictions."
    ]


def size_notices(selection: Selection) -> list[str]:
    """Warns when the prediction and the editor give an image different sizes."""
    notes = selection.scored.texts(Topic.RESIZED, selection.selected)
    if not notes:
        return []
    task, sizes = min((int(selection.scored.images["task"][row]), sizes) for row, sizes in notes)
    return [
        f"On {counted(len(notes), 'image')} the two sides disagree on the image's size: task "
        f"{task} is {sizes}. The editor's size was used. If width and height are swapped, the "
        "model ignores the photo's EXIF rotation, and its regions land in the wrong place."
    ]
