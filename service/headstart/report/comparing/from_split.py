"""Evidence from the challenger split: each model on the tasks that chance gave it."""

import numpy as np

from headstart.analysis.scored import find_rows
from headstart.core.projects import reading_of
from headstart.gateway.challenger_result import ChallengerResult, Split, compare_split
from headstart.gateway.challenger_status import latest_split
from headstart.labelstudio.memory import recall
from headstart.labelstudio.reading import read_images
from headstart.labelstudio.reads import FETCHED_AT_ONCE
from headstart.labelstudio.tasks import Task
from headstart.report.comparing.at_cutoffs import ProjectGrader
from headstart.report.comparing.findings import EXAMPLES, Evidence, ModelFigures, Which
from headstart.report.fixed_model import GradedTasks
from headstart.scoring.arrays import Table
from headstart.store import tasks
from headstart.store.gateway_records import Side

MOST_IMAGES = 10_000


def split_evidence(
    grader: ProjectGrader, as_served: ChallengerResult, *, challenger_is: Which
) -> Evidence | None:
    """Compares the arms as the report does, but with each at its own best cut-off."""
    if not (latest := latest_split(grader.service, grader.project.project_id)):
        return None
    handled, share = latest
    selection = grader.selection.trusted()
    rows, found = find_rows(selection.scored.images, handled)
    handled = handled[found & np.append(selection.selected, False)[rows]][-MOST_IMAGES:]
    handled, stored = _remembered(grader, handled)
    its_own = handled["side"] == Side.CHALLENGER
    if its_own.all() or not its_own.any():
        return None

    credit, total = np.zeros((2, len(handled)))
    arms = []
    for own in (~its_own, its_own):
        images = read_images([stored[n] for n in np.flatnonzero(own)], reading_of(grader.project))
        graded = GradedTasks(grader.service, grader.project, images)
        fitted = grader.at_best_cutoff(graded)
        credit[own], total[own] = fitted.credit, fitted.total
        newest = np.flatnonzero(fitted.total)[::-1][:EXAMPLES].tolist()
        arms.append((fitted.cutoff, grader.draw(graded, newest, fitted.cutoff)))

    side, untimed = handled["side"].astype(np.int64), np.full(len(handled), np.nan)
    split = Split(handled["task"], side, handled["share"], credit, total, untimed)
    result = as_served  # where neither needs a cut-off, so that the two never differ by chance
    if cut := any(cutoff for cutoff, _ in arms):
        result = compare_split(split, share, grader.settings.min_gain)
    champion, challenger = (
        ModelFigures(figures.score, figures.images, *arm)
        for figures, arm in zip((result.champion, result.challenger), arms, strict=True)
    )
    evidence = Evidence(
        source="challenger_split",
        title="The challenger split",
        metric="Score",
        a=champion,
        b=challenger,
        difference=result.difference,
        better=None if not result.better else "a" if result.better == "champion" else "b",
        more_tasks=None if share is None else result.more_tasks,
        notes=["Each model is judged on its own random tasks, over all its versions in the split."],
        examples_are="Each model's latest tasks.",
    )
    if cut and handled["cutoffs"].any():
        evidence.notes.append("What the gateway's cut-offs hid stays hidden; these come on top.")
    if as_served.better and as_served.better != result.better:
        evidence.notes.append(
            f"As labelers got them, the {as_served.better} is better: the cut-offs change that."
        )
    return evidence if challenger_is == "b" else evidence.swapped()


def _remembered(grader: ProjectGrader, handled: Table) -> tuple[Table, list[Task]]:
    """Reads each row's annotation from the store, as a task of its own. It drops what is gone."""
    ids = np.unique(handled["task"]).tolist()
    regions: dict[int, dict[int, bytes]] = {}
    with grader.service.database.read() as connection:
        for start in range(0, len(ids), FETCHED_AT_ONCE):
            batch = ids[start : start + FETCHED_AT_ONCE]
            regions |= tasks.regions(connection, grader.project.project_id, batch)
    keys = handled[["task", "annotation"]].tolist()
    found = [(task, regions.get(task, {}).get(annotation)) for task, annotation in keys]
    there = np.array([memory is not None for _, memory in found], bool)
    return handled[there], [Task(task, (recall(memory),)) for task, memory in found if memory]
