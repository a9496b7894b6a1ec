"""`headstart eval export` and `headstart eval verify`."""

import sys
from pathlib import Path

import click

from headstart.cli.options import existing_service, json_option, project_argument
from headstart.cli.terminal import print_json, print_line
from headstart.text import counted, printable

SET_NUMBER = click.option(
    "--set", "number", type=int, metavar="N", help="An archived set. Default: the current one."
)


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
    from headstart.evalset import exporting, sets

    service = existing_service()
    artifact = sets.artifact_of(service, sets.frozen_set(service, project_id, number))
    read = None if no_files else exporting.from_store(service, project_id)
    exporting.export(artifact, folder, read)
    frames = counted(len(artifact.contents.frames), "frame")
    print_line(f"Wrote {frames} to {folder}. SHA-256: {artifact.sha256}")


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
    from headstart.evalset.exporting import verify_set

    found = verify_set(eval_set, sha256)
    if as_json:
        print_json(found)
    else:
        whole = f"The labels and {counted(found.files, 'file')} are as frozen: {found.sha256}"
        click.echo("\n".join(map(printable, found.faults or [whole])))
    sys.exit(1 if found.faults else 0)
