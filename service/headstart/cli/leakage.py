"""`headstart eval check-leakage`"""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from headstart.cli.options import EXISTING, PROJECT, json_option
from headstart.cli.terminal import print_json, print_line, progress_bar
from headstart.errors import InputError
from headstart.text import counted, printable

if TYPE_CHECKING:
    from headstart.evalset.leakage import DataFile, Leakage

MOST_NAMED = 10


@click.command("check-leakage")
@click.argument("test", metavar="TEST")
@click.argument("paths", metavar="[TRAIN]...", nargs=-1, type=EXISTING)
@click.option("--project", "projects", type=PROJECT, multiple=True, help="A project to check.")
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds a manifest's files. Default: the manifest's own.",
)
@click.option("--ignore", multiple=True, metavar="GLOB", help="Files to leave out, as in '*.zip'.")
@json_option
def check_leakage(
    test: str,
    paths: tuple[Path, ...],
    projects: tuple[int, ...],
    root: Path | None,
    ignore: tuple[str, ...],
    as_json: bool,
) -> None:
    """Exit with 1 if training data holds a test frame or episode, or a file cannot be checked.

    TEST and TRAIN are folders or lists of images and videos. TEST may also be an eval set: a
    project's id, or what `headstart eval export` wrote. Renamed, re-encoded, resized and rotated
    copies are found too. Neighbouring frames of one clip on the two sides get a warning.

    \b
    Examples:
      headstart eval check-leakage data/test data/train
      headstart eval check-leakage 7 train.txt --project 7
    """
    from headstart.environment import Environment
    from headstart.evalset import leakage, training_data
    from headstart.evalset.naming import names_a_set, set_named
    from headstart.evalset.recognizer import Recognizer
    from headstart.labelstudio.client import LabelStudio
    from headstart.labelstudio.media import Media

    if not paths and not projects:
        raise InputError("Name what to check: a folder, a manifest or --project ID.")
    contents = set_named(test) if names_a_set(test) else None
    field = contents.episode_field if contents else None
    with ExitStack() as stack:
        sources = {str(path): training_data.at_path(path, field, root) for path in paths}
        if projects:
            api = LabelStudio.from_environment(Environment()).patient
            listed = partial(training_data.in_project, api, stack.enter_context(Media(api)))
            sources |= {f"Project {id_}": list(listed(id_, contents)) for id_ in projects}
        if empty := next((name for name, files in sources.items() if not files), None):
            raise InputError(f"{empty} is empty, so there is nothing to check.")
        files, ignored = _without(ignore, [file for own in sources.values() for file in own])
        progress = stack.enter_context(progress_bar())
        if contents:
            reference = leakage.HeldOutData(Recognizer.of_set(contents))
        else:
            held_out, more = _without(ignore, training_data.at_path(Path(test), None, root))
            reference, ignored = leakage.read_test_files(test, held_out, progress), ignored + more
        found = leakage.check(reference, files, progress)
    if not (found.checked or found.unread):
        raise InputError("There is no image to check. Name the folder that holds the images.")
    found.ignored = ignored
    if as_json:
        print_json(found)
    else:
        _print(found)
    sys.exit(0 if found.passed else 1)


def _without(globs: Sequence[str], files: list["DataFile"]) -> tuple[list["DataFile"], list[str]]:
    """Splits files into those to check, and the names of those that a glob matches."""
    globs = [*globs, *(f"*/{glob}" for glob in globs)]
    ignored = dict.fromkeys(f.name for f in files if any(fnmatch(f.path, glob) for glob in globs))
    return [file for file in files if file.name not in ignored], list(map(printable, ignored))


def _print(found: "Leakage") -> None:
    lines = []
    for leak in found.leaks:
        frame = f"eval frame {leak.eval_file}" if leak.eval_file else "an eval task"
        said = {
            "identical": f"is {frame}",
            "same_picture": f"shows the same picture as {frame}",
            "episode": f"is of the eval episode {leak.episode}",
        }
        where = "" if leak.frame is None else f", frame {leak.frame},"
        lines.append(f"LEAK {leak.file}{where} {said[leak.how]}")
    lines += [f"UNREAD {unread.file}: {unread.cause}" for unread in found.unread]
    for why, names in (("label and text files", found.skipped), ("--ignore", found.ignored)):
        if names:
            more = len(names) - MOST_NAMED
            rest = f" and {more:,} more, which --json lists" if more > 0 else ""
            lines.append(f"Not checked ({why}): {', '.join(names[:MOST_NAMED])}{rest}")
    lines += [f"WARNING {warning}" for warning in found.warnings]
    passed = "Passed with a warning" if found.warnings else "Passed"
    lines.append(
        f"{passed if found.passed else 'Failed'}: {counted(found.checked, 'file')} checked, "
        f"{len(found.leaks):,} leaked, {len(found.unread):,} unread."
    )
    for line in lines:
        print_line(line)
