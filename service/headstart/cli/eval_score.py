"""`headstart eval score` and `headstart eval remove`."""

import gc
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from headstart.cli.options import (
    EXISTING,
    PROJECT,
    NumberRange,
    existing_service,
    json_option,
    project_argument,
)
from headstart.cli.terminal import progress_bar
from headstart.errors import InputError
from headstart.text import counted

if TYPE_CHECKING:
    from headstart.evalset.clean_score import VersionScore
    from headstart.metrics.fair_labels import ScoredFile
    from headstart.metrics.labels import LabelSet
    from headstart.metrics.measures import EvalOptions


class _Scores(NamedTuple):
    new: "ScoredFile"
    baseline: "ScoredFile | None"
    stored: "VersionScore | None" = None


@click.command()
@click.argument("project_id", type=PROJECT, required=False)
@click.option(
    "--truth", type=EXISTING, help="COCO, YOLO, VOC or Label Studio labels, or an exported set."
)
@click.option("--predictions", type=EXISTING, help="COCO, YOLO, VOC or Label Studio predictions.")
@click.option(
    "--baseline", type=EXISTING, help="With --truth: earlier predictions to compare with."
)
@click.option(
    "--baseline-version",
    metavar="V",
    help="The version to compare with: from --baseline, else from --predictions, or of a "
    "project's scores. Default for a project: the live version.",
)
@click.option(
    "--max-drop",
    type=NumberRange(0, 1),
    metavar="SHARE",
    help="Exit with 1 if the score is lower than the baseline's by more than this, such as 0.02: "
    "overall, or clearly in one class.",
)
@click.option("--model-version", metavar="V", help="Names the version, or picks it from the file.")
@click.option("--backend", metavar="URL", help="Call this in place of the project's ML backend.")
@click.option(
    "--max-detections",
    type=click.IntRange(1, 10**6),
    metavar="N",
    help="The most that mAP counts of one class in an image. Default: 100, as in COCO.",
)
@click.option(
    "--confidence-threshold",
    type=NumberRange(0, 1),
    help="With --truth: precision, recall and F1 leave out less confident regions. Default: 0.",
)
@click.option(
    "--split",
    type=click.Choice(["val", "test", "train"]),
    help="The part of a YOLO or VOC data set that is the truth. Default: val.",
)
@click.option(
    "--image-ids",
    type=click.Choice(["as-written", "names"]),
    help="What a result list's image ids are: the truth's ids, or its file names without suffix.",
)
@click.option(
    "--class-ids",
    type=click.Choice(["as-written", "from-0", "from-1"]),
    help="What the predictions' class ids are: the truth's ids, or places in its list of classes.",
)
@click.option(
    "--iscrowd",
    type=click.Choice(["crowd", "object"]),
    help="What iscrowd marks in a COCO truth. Default: a crowd, but in CVAT's files an object.",
)
@json_option
def score(
    project_id: int | None,
    truth: Path | None,
    predictions: Path | None,
    baseline: Path | None,
    baseline_version: str | None,
    max_drop: float | None,
    model_version: str | None,
    backend: str | None,
    max_detections: int | None,
    confidence_threshold: float | None,
    split: str | None,
    image_ids: str | None,
    class_ids: str | None,
    iscrowd: str | None,
    as_json: bool,
) -> None:
    """Score a model version on a project's frozen set, or against a file of true labels.

    With a project and no file, the ML backend is called. A version that is not live is kept as a
    candidate, and compared with the live one. With --truth, no server is needed.

    \b
    Examples:
      headstart eval score 7
      headstart eval score 7 --backend http://localhost:9091 --max-drop 0.02
      headstart eval score 7 --predictions v12.json --model-version v12
      headstart eval score --truth instances.json --predictions results.json --json
      headstart eval score --truth dataset/data.yaml --predictions runs/detect/val/labels
    """
    gc.set_threshold(1_000_000)  # a file's polygons are many lists, and none of them is garbage

    from headstart.cli.eval_output import print_scores
    from headstart.metrics.gate import check_gate
    from headstart.metrics.measures import EvalOptions
    from headstart.metrics.score_files import read_truth

    ids = partial(replace, image_ids=image_ids, class_ids=class_ids)
    if project_id is not None:
        of_files = truth or baseline or split or iscrowd or confidence_threshold is not None
        if of_files or (predictions and backend):
            raise InputError(
                "A project has its own truth, baseline and confidence threshold, and is scored "
                "from either --predictions or a backend."
            )
        found = _on_project(
            project_id, predictions, backend, model_version, baseline_version, max_detections, ids
        )
    elif not (truth and predictions) or backend:
        raise InputError("Give either PROJECT_ID, or both --truth and --predictions.")
    elif max_drop is not None and not (baseline or baseline_version):
        raise InputError("--max-drop needs a baseline: give --baseline or --baseline-version.")
    else:
        cap = max_detections or EvalOptions.max_detections
        options = EvalOptions(cap, confidence_threshold or 0, for_gate=max_drop is not None)
        true = read_truth(truth, split, iscrowd)
        found = _on_files(
            true, predictions, baseline, model_version, baseline_version, ids(options)
        )
    new, old, gate = found.new, found.baseline, None
    if max_drop is not None:
        if old is None:
            raise InputError(
                "The score is stored, but --max-drop has nothing to compare it with: no other "
                f"live version is scored. Run `headstart eval score {project_id}` for the live "
                "one, or name a version with --baseline-version."
            )
        if not (old.fair and new.fair):
            raise InputError(
                f"All labels in {truth} began as a model's prelabels and favour that model, so "
                "--max-drop cannot tell. Use labels made with no prelabels, such as an eval set."
            )
        gate = check_gate(old.fair, new.fair, max_drop)
    difference = new.difference_from(old) if old else {}
    print_scores(new, old.version if old else None, difference, found.stored, gate, as_json)
    sys.exit(1 if gate and not gate.passed else 0)


def _on_files(
    true: "LabelSet",
    predictions: Path,
    baseline: Path | None,
    version: str | None,
    baseline_version: str | None,
    options: "EvalOptions",
) -> _Scores:
    from headstart.metrics.score_files import score_baseline, score_file

    new = score_file(true, predictions, version, options)
    if not (baseline or baseline_version):
        return _Scores(new, None)
    if not baseline and baseline_version == new.version:
        raise InputError(f"“{baseline_version}” would be compared with itself.")
    return _Scores(new, score_baseline(true, baseline or predictions, baseline_version, options))


def _on_project(
    project_id: int,
    predictions: Path | None,
    url: str | None,
    version: str | None,
    baseline_version: str | None,
    max_detections: int | None,
    ids: Callable[["EvalOptions"], "EvalOptions"],
) -> _Scores:
    from headstart.core.backend import backend_of
    from headstart.evalset import candidates, sets, versions
    from headstart.metrics.fair_labels import ScoredFile

    service = existing_service()
    stored = sets.frozen_set(service, project_id)
    options = ids(versions.options_of(service, project_id, max_detections))
    if predictions:
        id_: int | None = versions.score_from_file(service, stored, predictions, version, options)
    elif backend := backend_of(service, project_id, url):
        whose = versions.whose_backend(service, project_id, backend)
        with progress_bar() as progress:
            id_ = versions.score_from_backend(
                service, stored, backend, options, whose=whose, name=version, progress=progress
            )
    else:
        raise InputError(
            f"Project {project_id} has no ML backend. Give --predictions or --backend."
        )
    found, old = candidates.with_baseline(sets.status(service, stored), id_ or 0, baseline_version)
    scored, old_scored = candidates.replicates_of(service, found, old or found)
    baseline = ScoredFile(old_scored, old.version, old_scored) if old else None
    return _Scores(ScoredFile(scored, found.version, scored), baseline, found)


@click.command()
@project_argument
@click.argument("version", required=False)
@click.option("--id", "id_", type=int, metavar="N", help="One score, as `eval status` numbers it.")
def remove(project_id: int, version: str | None, id_: int | None) -> None:
    """Remove the candidates of this name. The scores of live versions stay.

    With --id, a live version's score can go too if it came from a file.

    \b
    Example:
      headstart eval remove 7 v13-rc1
    """
    from headstart.evalset import candidates, sets

    if (version is None) == (id_ is None):
        raise InputError("Give either VERSION or --id.")
    service = existing_service()
    count = candidates.remove(service, sets.find_set(service, project_id), version=version, id_=id_)
    click.echo(f"Removed {counted(count, 'score')}.")
