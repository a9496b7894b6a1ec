"""`headstart prune`"""

import json
import re
import sys
from pathlib import Path
from typing import Any

import click

from headstart.cli.options import EXISTING, EXISTING_FILE, FILE, PROJECT, NumberRange
from headstart.cli.terminal import print_line, progress_bar
from headstart.errors import InputError
from headstart.text import counted


def _area(text: str) -> tuple[int, int, int, int]:
    if not re.fullmatch(r"\d{1,6}(, ?\d{1,6}){3}", text):
        raise ValueError("give left, top, width and height in pixels, such as 0,0,400,40.")
    left, top, width, height = map(int, text.split(","))
    return left, top, width, height


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}.") from None


@click.command()
@click.argument("source", type=EXISTING)
@click.option(
    "--threshold",
    type=NumberRange(0, 100),
    metavar="NUMBER",
    help="A change counts above this many times the footage's noise. Lower keeps more. Default: 2.",
)
@click.option(
    "--every",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Thin footage that moves: take one frame in N, besides protected and flagged ones.",
)
@click.option(
    "--ignore",
    type=_area,
    multiple=True,
    metavar="X,Y,W,H",
    help="An area, in pixels, whose changes do not count, such as a burnt-in clock.",
)
@click.option(
    "--camera",
    type=_pattern,
    metavar="REGEX",
    help="The part of a frame's path that names its camera. Default: its folder.",
)
@click.option(
    "--labels",
    type=EXISTING_FILE,
    multiple=True,
    help="Label Studio or COCO labels or predictions. Every frame of a rare class is kept.",
)
@click.option(
    "--confidence-threshold",
    type=NumberRange(0, 1),
    metavar="NUMBER",
    help="With --labels: less confident predictions protect no frame. Default: 0.5.",
)
@click.option("--rare", multiple=True, metavar="CLASS", help="Treat this class as rare too.")
@click.option("--keep", multiple=True, metavar="PATH", help="A list, folder or frame to keep.")
@click.option(
    "--held-out",
    multiple=True,
    metavar="PATH",
    help="A list or folder of frames that are never pruned and never in the output.",
)
@click.option(
    "--eval-set",
    metavar="SET",
    help="Hold out this eval set's frames and episodes: a project's id, or an exported set.",
)
@click.option(
    "--before", type=EXISTING_FILE, help="Held-out predictions of a model trained unpruned."
)
@click.option("--after", type=EXISTING_FILE, help="Those of a model trained on the kept frames.")
@click.option("--truth", type=EXISTING_FILE, help="The held-out labels. Default: the eval set's.")
@click.option("--review", type=FILE, help="Write the offline review page.")
@click.option("--decisions", type=EXISTING_FILE, help="Honour the file saved from the review page.")
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Copy the kept frames to this new folder.",
)
@click.option("--tasks", type=FILE, help="Write a Label Studio import file.")
@click.option(
    "--project",
    type=PROJECT,
    metavar="ID",
    help="Import the kept frames into this project. They are uploaded, unless --url-prefix is set.",
)
@click.option("--url-prefix", metavar="URL", help="What goes before a frame's path in a task.")
@click.option("--no-cache", is_flag=True, help="Neither reuse nor save measurements.")
@click.option("--json", "as_json", is_flag=True, help="Print the manifest, with every frame.")
def prune(
    source: Path,
    threshold: float | None,
    every: int,
    ignore: tuple[tuple[int, int, int, int], ...],
    camera: re.Pattern[str] | None,
    before: Path | None,
    after: Path | None,
    truth: Path | None,
    review: Path | None,
    output: Path | None,
    tasks: Path | None,
    project: int | None,
    url_prefix: str | None,
    no_cache: bool,
    as_json: bool,
    **overrides: Any,
) -> None:
    """Choose the frames worth labeling, and keep every rare one.

    SOURCE is a video, or a folder of images and videos. It is never changed. With no
    option, this only prints the counts. Options that name frames or classes can be repeated.

    \b
    Examples:
      headstart prune footage/
      headstart prune street.mp4 --every 10 --output kept/
      headstart prune footage/ --labels export.json --held-out test --review review.html
      headstart prune footage/ --decisions prune-decisions.json --output kept/
      headstart prune footage/ --eval-set 7 --before all.json --after kept.json
    """
    import msgspec

    from headstart.cli.prune_output import print_counts
    from headstart.environment import Environment
    from headstart.pruning import outputs
    from headstart.pruning.footage import Footage
    from headstart.pruning.overrides import OverrideFiles
    from headstart.pruning.plan import plan_pruning
    from headstart.pruning.runs import DEFAULT_THRESHOLD

    outputs.check_destinations(source, output, tasks, review)
    footage = Footage(source, camera)
    prefix = outputs.task_prefix(footage, output, url_prefix) if tasks or url_prefix else ""
    environment = Environment()
    proof = None
    if before or after or truth:
        from headstart.pruning.proof import add_proof, compare

        if not (before and after):
            raise InputError("Proof needs the predictions of both models: --before and --after.")
        proof = compare(truth, overrides["eval_set"], before, after)
    if project:
        from headstart.evalset.naming import has_set
        from headstart.labelstudio.client import LabelStudio
        from headstart.labelstudio.importing import Importer

        importer = Importer(LabelStudio.from_environment(environment), project)
        # Frames that `eval hold-out` deleted would otherwise be imported again as missing.
        if not overrides["eval_set"] and has_set(environment, project):
            overrides["eval_set"] = project

    with progress_bar() as progress:
        plan = plan_pruning(
            footage,
            OverrideFiles(**overrides),
            DEFAULT_THRESHOLD if threshold is None else threshold,
            ignore,
            None if no_cache else environment.data_dir / "prune",
            progress,
            every,
        )
    if proof:
        add_proof(plan, proof)
    if not as_json:
        print_counts(plan.manifest)
    for warning in plan.manifest.warnings:
        print_line(f"Warning: {warning}", err=True)

    kept = plan.manifest.summary.kept
    if review:
        from headstart.pruning.review import write_review

        write_review(plan, review)
        print_line(f"Open {review} in a browser to review the result.", err=True)
    if output:
        with progress_bar() as progress:
            outputs.write_folder(plan, output, progress, for_tasks=bool(prefix))
        print_line(f"Wrote {counted(kept, 'frame')} to {output}.", err=True)
        if unshown := len(outputs.frames_to_convert(plan)):
            fate = "They are now 8-bit PNG" if prefix else "With --tasks they become 8-bit PNG"
            print_line(
                f"Label Studio cannot show {counted(unshown, 'frame')} as recorded. {fate}.",
                err=True,
            )
    elif prefix:
        outputs.refuse_unshown(plan)
    if tasks:
        written = outputs.write_tasks(plan, tasks, prefix)
        print_line(
            f"Wrote {counted(written, 'task')} to {tasks}, with images under {prefix}", err=True
        )
    if project:
        from headstart.pruning.project import import_frames

        with progress_bar() as progress:
            added = import_frames(plan, importer, url_prefix, progress)
        print_line(
            f"Added {counted(added, 'task')} to project {project}, for {counted(kept, 'frame')}.",
            err=True,
        )
    if as_json:
        # The standard encoder, since a file name need not be valid Unicode.
        sys.stdout.write(json.dumps(msgspec.to_builtins(plan.manifest)) + "\n")
    elif not (review or output or tasks or project):
        print_line(
            "Next: --review review.html to check the result, then --output, --tasks or --project.",
            err=True,
        )
