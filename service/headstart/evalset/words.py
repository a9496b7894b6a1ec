"""What is said of an eval set: its advice, and warnings about its size, age and changes."""

from headstart.evalset.clean_score import CleanCurve
from headstart.metrics.evaluation import (
    METRIC_NAMES,
    show,
    show_difference,
)
from headstart.store.eval_records import EvalSet, LabelingStatus
from headstart.text import Advice, counted, listed_ids

FEWEST_FRAMES, MOST_FRAMES = 30, 500
FEWEST_EPISODES = 5
OLDEST_DAYS = 365
SATURATED_NOTICE = (
    "The clean score is near 99%, so this set can no longer tell versions apart. Replace it with "
    "one from harder or newer footage."
)


def size_warnings(frames: int, episodes: int | None) -> list[str]:
    found = []
    if frames < FEWEST_FRAMES:
        found.append(
            f"With {counted(frames, 'frame')}, only large changes will show. "
            f"Use {FEWEST_FRAMES} or more."
        )
    if frames > MOST_FRAMES:
        found.append(
            f"{frames:,} frames are much work to label from scratch. "
            f"{MOST_FRAMES} or fewer are usually enough."
        )
    if episodes is not None and episodes < FEWEST_EPISODES:
        found.append(
            f"The frames come from only {counted(episodes, 'episode')}, so intervals will be wide "
            "or missing. Draw more frames, or name a field with shorter episodes."
        )
    return found


def set_notices(eval_set: EvalSet, progress: LabelingStatus, age_days: int) -> list[str]:
    found = size_warnings(eval_set.frames, eval_set.episodes)
    if eval_set.model_had_run:
        found.append(
            "The set was drawn after a model had run, from the tasks that were left. It may not "
            "stand for the whole project."
        )
    if age_days > OLDEST_DAYS and eval_set.state != "archived":
        found.append(
            "The set is over a year old, and today's footage may look different. Replace it."
        )
    if gone := eval_set.dropped or progress.deleted:
        found.append(
            f"Deleted from the eval project before the freeze: {counted(gone, 'frame')}. If those "
            "were the hard ones, the scores are too high."
        )
    if progress.added:
        found.append(
            f"Added to the eval project, and ignored: {counted(progress.added, 'task')}. A set is "
            "replaced, never extended."
        )
    if progress.edited:
        found.append(
            f"Changed in Label Studio after the freeze: {counted(len(progress.edited), 'task')} "
            f"({listed_ids(progress.edited)}). Scores still use the frozen labels."
        )
    if progress.error:
        found.append(f"The eval project cannot be read. {progress.error}")
    return found


def describe_clean(
    project: int, eval_set: EvalSet, progress: LabelingStatus, found: CleanCurve
) -> Advice:
    if not eval_set.frozen_at:
        return _unfrozen(project, eval_set, progress)
    if not found.current:
        scored = "only candidates are scored" if found.candidates else "no version is scored"
        return Advice(
            "No live model version has been scored yet",
            f"The set is frozen, with {counted(eval_set.frames, 'frame')}, and {scored}.",
            "With an ML backend on the project, this happens by itself. Else run "
            f"`headstart eval score {project} --predictions FILE --model-version V`, with the "
            "version's name as labelers' prelabels have it.",
        )
    newest = found.current
    metric = newest.scores.headline
    name = METRIC_NAMES[metric]
    evidence = f"{name} of {newest.version} is {show(metric, getattr(newest.scores, metric))}."
    if newest is not found.versions[-1]:
        evidence += f" Labelers have had it again since {found.versions[-1].version}."
        return Advice("An earlier version is live again", evidence, "Score the next one.")
    if drop := found.drop:
        evidence += f" Against {drop.since}, that is {show_difference(metric, drop.change)}."
        return Advice("The model got worse", evidence, f"Consider going back to {drop.since}.")
    if apart := found.divergence:
        return Advice(
            "The assistance score is rising, and the clean score is not",
            f"Since {apart.since}, the assistance score has risen by "
            f"{apart.assistance_change * 100:.1f} points. On the eval set, {name} has changed by "
            f"{show_difference(metric, apart.clean_change)}.",
            "Do not read the rise as a better model. Labelers may be accepting its mistakes: "
            "review a sample of the regions that they kept, or see whether the footage got easier.",
        )
    if newest.baseline is None:
        return Advice("One version is scored", evidence, "Score the next one to see a change.")
    if (change := newest.difference.get(metric)) is None:
        evidence += f" That of {newest.baseline} was measured under other settings."
        return Advice("The last two versions cannot be compared", evidence, "Score the next one.")
    evidence += f" Against {newest.baseline}, that is {show_difference(metric, change)}."
    if change.rose:
        return Advice("The model really got better", evidence, "Keep going.")
    return Advice(
        "The model got slightly worse" if change.fell else "No clear change on the eval set",
        evidence,
        "A difference this small may be noise. Go by the curve over several versions.",
    )


def _unfrozen(project: int, eval_set: EvalSet, progress: LabelingStatus) -> Advice:
    frames = eval_set.frames - progress.deleted
    evidence = f"Settled: {progress.settled:,} of {counted(frames, 'frame')}."
    if frames and progress.settled == frames:
        action = f"Run `headstart eval freeze {project}`."
        return Advice("The eval set is ready to freeze", evidence, action)
    evidence += f" Waiting for a decision: {len(progress.open):,}."
    if progress.open and not progress.unlabeled:
        action = (
            f"Decide on the dashboard's Eval set page, or see `headstart eval agree {project}`."
        )
        return Advice("The eval set waits for decisions", evidence, action)
    return Advice(
        "The eval set is being labeled",
        evidence,
        "Have labelers use Label All Tasks: a task opened from the table shows the other "
        f"labeler's work. `headstart eval agree {project}` lists what is open.",
    )


def labeled_words(project: int, tasks: str) -> Advice:
    return Advice(
        "Eval frames were labeled in the training project",
        f"These tasks are in the eval set: {tasks}. A model that trains on them scores too well.",
        "Delete their annotations, and run "
        f"`headstart eval hold-out {project}`. If a model has trained on them, replace the set.",
    )
