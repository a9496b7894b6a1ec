"""The commands of `headstart eval` that use a set."""

import sys
from contextlib import ExitStack
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import click

from headstart.cli.options import EXISTING, PROJECT, json_option, project_argument
from headstart.errors import InputError
from headstart.text import counted, printable

SET_NUMBER = click.option(
    "--set", "number", type=int, metavar="N", help="An archived set. Default: the current one."
)


@click.command("check-leakage")
@click.argument("eval_set", metavar="SET")
@click.argument("paths", metavar="[FOLDER_OR_MANIFEST]...", nargs=-1, type=EXISTING)
@click.option("--project", "projects", type=PROJECT, multiple=True, help="A project to check.")
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds a manifest's files. Default: the manifest's own.",
)
@click.option("--ignore", multiple=True, metavar="GLOB", help="Files to leave out, as in '*.zip'.")
@json_option
def check_leakage(
    eval_set: str,
    paths: tuple[Path, ...],
    projects: tuple[int, ...],
    root: Path | None,
    ignore: tuple[str, ...],
    as_json: bool,
) -> None:
    """Exit with 1 if training data holds an eval frame or episode, or a file cannot be read.

    SET is a project's id, or what `headstart eval export` wrote, which needs no server. Renamed,
    re-encoded, resized and rotated copies are found too.

    \b
    Examples:
      headstart eval check-leakage eval-set.json data/train
      headstart eval check-leakage 7 train.txt --project 7
    """
    from headstart.cli.eval_output import print_leakage
    from headstart.cli.terminal import progress_bar
    from headstart.environment import Environment
    from headstart.evalset import leakage, training_data
    from headstart.evalset.naming import set_named
    from headstart.labelstudio.client import LabelStudio
    from headstart.labelstudio.media import Media

    if not paths and not projects:
        raise InputError("Name what to check: a folder, a manifest or --project ID.")
    contents = set_named(eval_set)
    with ExitStack() as stack:
        sources = {str(p): training_data.at_path(p, contents.episode_field, root) for p in paths}
        if projects:
            api = LabelStudio.from_environment(Environment()).patient
            listed = partial(training_data.in_project, api, stack.enter_context(Media(api)))
            sources |= {f"Project {id_}": list(listed(id_, contents)) for id_ in projects}
        if empty := next((name for name, files in sources.items() if not files), None):
            raise InputError(f"{empty} is empty, so there is nothing to check.")
        files = [
            file
            for own in sources.values()
            for file in own
            if not any(
                fnmatch(file.path, glob) or fnmatch(file.path, f"*/{glob}") for glob in ignore
            )
        ]
        found = leakage.check(contents, files, stack.enter_context(progress_bar()))
    if not (found.checked or found.unread):
        raise InputError("There is no image to check. Name the folder that holds the images.")
    print_leakage(found, as_json)
    sys.exit(0 if found.passed else 1)


@click.command()
@project_argument
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@SET_NUMBER
@click.option("--no-files", is_flag=True, help="Leave out the images: enough for CI.")
def export(project_id: int, folder: Path, number: int | None, no_files: bool) -> None:
    """Write a frozen set to a new folder: eval-set.json, coco.json and the images.

    \b
    Example:
      headstart eval export 7 eval/
    """
    from headstart.core.service import Service
    from headstart.evalset import exporting, sets

    service = Service.existing()
    artifact = sets.artifact_of(service, sets.frozen_set(service, project_id, number))
    read = None if no_files else exporting.from_store(service, project_id)
    exporting.export(artifact, folder, read)
    frames = counted(len(artifact.contents.frames), "frame")
    click.echo(printable(f"Wrote {frames} to {folder}. SHA-256: {artifact.sha256}"))


@click.command()
@click.argument("eval_set", metavar="SET")
@click.option("--sha256", metavar="HASH", help="The hash that the set must have.")
@json_option
def verify(eval_set: str, sha256: str | None, as_json: bool) -> None:
    """Exit with 1 unless a frozen set's labels and files are as they were frozen.

    SET is a project's id, or what `headstart eval export` wrote. Of eval-set.json by itself, only
    the labels are checked.

    \b
    Example:
      headstart eval verify eval/
    """
    from headstart.cli.output import print_json
    from headstart.evalset.exporting import verify_set

    found = verify_set(eval_set, sha256)
    if as_json:
        print_json(found)
    else:
        whole = f"The labels and {counted(found.files, 'file')} are as frozen: {found.sha256}"
        click.echo("\n".join(map(printable, found.faults or [whole])))
    sys.exit(1 if found.faults else 0)
