"""`headstart accept`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from headstart.cli.options import FILE, existing_service, json_option, project_argument
from headstart.cli.terminal import print_json, print_table, progress_bar, say
from headstart.errors import InputError
from headstart.text import listed_ids

if TYPE_CHECKING:
    from headstart.store.accept_records import AcceptJob, AcceptPlan

MOST_CLASSES = 15


@click.command()
@project_argument
@click.option(
    "--max-error",
    type=float,
    metavar="SHARE",
    help="The most accepted tasks that a labeler would have changed. Default: 0.05.",
)
@click.option("--tab", is_flag=True, help="Put the audit tasks into a tab in Label Studio.")
@click.option(
    "--labelers",
    type=click.IntRange(1, 20),
    metavar="N",
    help="Share the audit among this many people, with a tab for each.",
)
@click.option("--apply", is_flag=True, help="Turn the predictions that passed into annotations.")
@click.option("--undo", is_flag=True, help="Remove those of the last apply that nobody has edited.")
@click.option(
    "--wait/--no-wait",
    default=True,
    help="Write only while no labeler has a draft in use. A Label Studio on SQLite needs that.",
)
@click.option("--restart", is_flag=True, help="Begin a new audit, of today's predictions.")
@click.option("--record", type=FILE, help="Write the record of each apply, for a reviewer.")
@json_option
def accept(
    project_id: int,
    max_error: float | None,
    tab: bool,
    labelers: int | None,
    apply: bool,
    undo: bool,
    wait: bool,
    restart: bool,
    record: Path | None,
    as_json: bool,
) -> None:
    """Accept the surest predictions without a labeler, with a bound on the errors.

    With 95% confidence, a labeler would have changed at most --max-error of the accepted tasks.
    People label a random audit first. Without --tab, --apply or --undo, Label Studio is only read.

    \b
    Examples:
      headstart accept 7 --tab
      headstart accept 7 --apply --record accepted.json
    """
    import msgspec

    from headstart.files.outputs import Format, check_outputs
    from headstart.labelstudio.tasks import seconds
    from headstart.routing import accepting

    if apply + undo + restart > 1:
        raise InputError("Give only one of --apply, --undo and --restart.")
    check_outputs([(record, Format("a record", rb'\[(\]|\{"project":\d+,"applied_at")'))])
    service = existing_service()
    job: AcceptJob = "apply" if apply else "undo" if undo else "plan"
    request = accepting.JobRequest(job, max_error, restart, wait)
    with progress_bar() as progress:
        words = accepting.run_now(service, project_id, request, progress).words
    records = accepting.records_of(service, project_id)
    if record:
        record.write_bytes(msgspec.json.encode(records))
    assert words
    if undo:
        if as_json:
            print_json(max(records, key=lambda one: seconds(one.undone_at)))
        else:
            say(f"{words.title}. {words.evidence}")
        return
    plan = accepting.plan_of(service, project_id)
    wanted = (tab or labelers) and plan.audit
    tabs = accepting.audit_tab(service, project_id, labelers or 1) if wanted else None
    if as_json:
        print_json(plan)
        return
    say(words.title, "bold")
    say(f"{words.evidence} {words.action}".strip())
    _print_details(plan)
    if tabs:
        click.echo(tabs.describe())
    elif plan.audit:
        say(f"Tasks: {listed_ids(plan.audit)}. --tab puts them into a tab, and --json lists all.")
    elif accepting.status_of(service, project_id).applied:
        say(f"`headstart accept {project_id} --undo` takes it back, and --restart audits the rest.")
    elif plan.accept:
        say(f"`headstart accept {project_id} --apply` does it.")
    else:
        say(f"`headstart accept {project_id} --restart` audits today's predictions all the same.")


def _print_details(plan: "AcceptPlan") -> None:

    rows = [[row.label, row.accepted, row.audited, row.errors] for row in plan.by_class]
    print_table(["Class", ">Tasks", ">Audited", ">Errors"], rows, MOST_CLASSES)
    for notice in plan.notices:
        say(f"Note: {notice}")
