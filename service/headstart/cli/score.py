import gc
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import click

from headstart.cli import options as shared
from headstart.progress import Progress
from headstart.settings import resolve


@click.command()
@click.argument("export", type=click.Path(path_type=Path, allow_dash=True))
@shared.output_options()
@click.option(
    "--by-hand",
    type=click.Path(path_type=Path),
    help="An export whose by-hand images are the time baseline.",
)
@click.option(
    "--model-version",
    metavar="V",
    help="Compare every annotation with this version's prediction, opened or not.",
)
@click.option(
    "--label-config",
    type=shared.FILE,
    help="The project's labeling config (XML). Results for controls that it lacks are not scored.",
)
@click.option(
    "--media",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="A folder with the tasks' files, for the pictures on the page. They are found by name.",
)
@shared.settings_options(without=("by_hand_project", "prelabel_from"))
@shared.filter_options()
def score(
    export: Path,
    by_hand: Path | None,
    model_version: str | None,
    label_config: Path | None,
    **options: Any,
) -> None:
    """Report on a Label Studio JSON export. Needs no server.

    EXPORT is a file, a folder of files, or - for the standard input.

    \b
    Example:
      headstart score export.json --html report.html --remaining 5000
    """
    gc.set_threshold(100_000)  # a batch's objects then come and go with no collection between

    from headstart.analysis.selection import parse_filters
    from headstart.cli.output import present, refuse_overwriting
    from headstart.labelstudio.config import read_controls
    from headstart.labelstudio.reading import Reading
    from headstart.report.from_file import read_export

    gc.freeze()  # no collection, in a forked process or at exit, looks through the modules
    settings = resolve(shared.given_settings(options))
    refuse_overwriting(options, [export, by_hand, label_config, options["config"]])
    files = None
    if options["html"] or options["corrections"] or options["media"]:  # these show tasks
        from headstart.report.corrections.exported import ExportedTasks, FolderFiles

        files = FolderFiles(options["media"], label_config)
    with _progress() as progress:
        scored = read_export(
            export,
            settings,
            filters=parse_filters(shared.given_filters(options)),
            reading=Reading(model_version, read_controls(label_config) if label_config else None),
            by_hand=by_hand,
            progress=progress,
            may_fork=True,
        )
    title = "Standard input" if export == Path("-") else export.resolve().name
    tasks = ExportedTasks(scored, files) if files else None
    present(scored.report, scored.selection, options, click.format_filename(title), tasks)


@contextmanager
def _progress() -> Iterator[Progress]:
    """Shows a bar in a terminal once the work has taken a second, so a quick run loads no Rich."""
    started = time.monotonic()
    with ExitStack() as stack:

        @cache
        def bar() -> Progress:
            from headstart.cli.terminal import progress_bar

            return stack.enter_context(progress_bar())

        def progress(step: str, done: int, total: int | None) -> None:
            if time.monotonic() > started + 1 and sys.stderr.isatty():
                bar()(step, done, total)

        yield progress
