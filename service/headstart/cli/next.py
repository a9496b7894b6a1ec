from typing import Any

import click

from headstart.cli.options import existing_service, json_option, project_argument
from headstart.cli.terminal import print_json, progress_bar, say
from headstart.errors import InputError


@click.command("next")
@project_argument
@click.option("--count", type=int, metavar="N", help="Tasks in the tab. Default 100; 1 to 800.")
@click.option(
    "--labelers",
    type=int,
    metavar="N",
    help="People who label at the same time. Each needs a tab of their own. Default 1.",
)
@click.option(
    "--ask",
    type=int,
    metavar="N",
    help="The most tasks to ask the backend about for one fill. Default 1000; 0 never asks.",
)
@click.option(
    "--keep-filled/--no-keep-filled", default=None, help="Have the service top the tab up."
)
@click.option("--dry-run", is_flag=True, help="Make the list, but no tab.")
@click.option("--off", is_flag=True, help="Remove the tab, and stop filling it.")
@json_option
def next_(project_id: int, dry_run: bool, off: bool, as_json: bool, **given: Any) -> None:
    """Put the tasks to label next into a tab in Label Studio.

    Audit tasks come first, then the least confident, with one in five at random. An option that
    you leave out keeps its last value. If it is cut short, run it again and it resumes.

    \b
    Examples:
      headstart next 7
      headstart next 7 --keep-filled --labelers 3
      headstart next 7 --off
    """

    from headstart.routing import next_tab
    from headstart.routing.next_words import describe_fill, describe_sample
    from headstart.store.next_tabs import NextState
    from headstart.text import counted, listed_ids

    changes = {name: value for name, value in given.items() if value is not None}
    if off and (changes or dry_run):
        raise InputError("--off takes no other option but --json.")
    service = existing_service()
    if off:
        state = next_tab.switch_off(service, project_id)
        lines = ["The tab is gone.", describe_sample(state.periods, False)]
    else:
        options = next_tab.options_with(service, project_id, changes)
        with progress_bar() as progress:
            filled = next_tab.fill_now(service, project_id, options, progress, dry_run=dry_run)
        lines = describe_fill(filled)
        if dry_run:
            state = NextState(options, filled)
            lines += [f"A tab would have {listed_ids(t.tasks)}." for t in filled.tabs if t.tasks]
        else:
            state = next_tab.state_of(service, project_id)
            lines += [f"Tab of {counted(len(t.tasks), 'task')}: {t.url}" for t in filled.tabs]
            then = "Run this again when it runs out"
            if options.keep_filled:
                then = "The service tops it up; reload it when it runs out"
            lines.append(f'Open it, and choose "Label Tasks As Displayed". {then}.')
            lines.append(describe_sample(state.periods, True))
    if as_json:
        print_json(state)
    else:
        for line in lines:
            say(line)
