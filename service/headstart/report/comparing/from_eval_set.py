"""Evidence from the eval set: two stored scores, on frames that were labeled from scratch."""

import msgspec

from headstart.analysis.interval import Estimate
from headstart.evalset import sets
from headstart.evalset.candidates import replicates_of
from headstart.evalset.clean_score import CleanScore, VersionScore
from headstart.evalset.disputes import frame_content
from headstart.metrics.evaluation import (
    METRIC_NAMES,
    AtBestCutoff,
    differences,
    paired,
    show,
    show_difference,
)
from headstart.metrics.gate import FEWEST_EPISODES, FEWEST_IMAGES
from headstart.report.comparing.at_cutoffs import ProjectGrader
from headstart.report.comparing.findings import EXAMPLES, DrawnTask, Evidence, ModelFigures, ahead
from headstart.scoring.drawing import Panel

AS_CANDIDATE = " (candidate)"


def scores_by_name(status: CleanScore | None) -> dict[str, VersionScore]:
    """Finds the newest score of each name. A candidate that shares a live name is marked."""
    if not status:
        return {}
    live = {one.version: one for one in status.versions}
    return live | {
        one.version + (AS_CANDIDATE if one.version in live else ""): one
        for one in status.candidates
    }


def eval_evidence(
    grader: ProjectGrader, status: CleanScore, a: VersionScore, b: VersionScore, images_url: str
) -> Evidence:
    """Goes by the set's main metric. Only F1 has a best cut-off: one can only lower the others."""
    old, new = replicates_of(grader.service, a, b)
    metric, size = b.scores.headline, b.scores
    values = [getattr(one.scores, metric) for one in (a, b)]
    change, notes = differences(old, new).get(metric), []
    cut_a, cut_b = old.at_best_cutoff, new.at_best_cutoff
    if cut_a and cut_b:
        f1 = paired(cut_b.f1 - cut_a.f1, cut_a.replicates, cut_b.replicates, size.episodes)
        if metric == "f1":
            values, change = [cut_a.f1, cut_b.f1], f1
        elif metric == "map":
            notes.append(
                f"mAP covers every cut-off. At their best ones, F1 is {show('f1', cut_a.f1)} and "
                f"{show('f1', cut_b.f1)}: {show_difference('f1', f1)}."
            )
    elif metric == "f1":
        change = None
    if change is None:
        notes.append("The two were not scored alike, each at its best. Score both again.")
    if few := size.images < FEWEST_IMAGES or size.episodes < FEWEST_EPISODES:
        notes.append(f"A winner takes {FEWEST_IMAGES} frames from {FEWEST_EPISODES} episodes.")
    if spoiled := bool(status.labeled_in_training):
        notes.append(
            "Some of its frames were labeled in the training project, and a model may have "
            "learned them. So it names no winner."
        )
    first, second = (
        ModelFigures(value, size.images, cut.cutoff if cut else None)
        for value, cut in zip(values, (cut_a, cut_b), strict=True)
    )
    if cut_a and cut_b and grader.picture:
        first.examples, second.examples = _drawn(grader, images_url, cut_a, cut_b)
    difference = None
    if change and change.low is not None and change.high is not None:
        difference = Estimate(change.low, change.high, change.change)
    return Evidence(
        source="eval_set",
        title=f"Eval set {status.set.number}",
        metric=METRIC_NAMES[metric],
        a=first,
        b=second,
        difference=difference,
        better=None if few or spoiled else ahead(difference),
        notes=notes,
        examples_are="Of a few stored frames, those where the two differ most. Kept is IoU ≥ 0.5.",
    )


def _drawn(grader: ProjectGrader, images_url: str, *both: AtBestCutoff) -> list[list[DrawnTask]]:
    service = grader.service
    contents = sets.contents_of(service, sets.find_set(service, grader.project.project_id))
    panels = [msgspec.json.decode(one.drawn, type=dict[int, Panel]) for one in both]

    def drawn(position: int, panel: Panel) -> DrawnTask:
        frame = contents.frames[position]
        content = frame_content(service, contents, frame, (panel.name, panel.item), images_url)
        return DrawnTask(frame.task, None, panel, content)

    def gap(position: int) -> int:
        a, b = ({s.pair for s in own[position].shapes if s.outcome != "kept"} for own in panels)
        return abs(len(a) - len(b))

    shared = sorted(sorted(panels[0].keys() & panels[1].keys()), key=gap, reverse=True)[:EXAMPLES]
    return [[drawn(position, own[position]) for position in shared] for own in panels]
