"""Warnings about an eval set's size, age and changes."""

from headstart.store.eval_records import EvalSet, LabelingStatus
from headstart.text import counted, listed_ids

FEWEST_FRAMES, MOST_FRAMES = 30, 500
FEWEST_EPISODES = 5
OLDEST_DAYS = 365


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
