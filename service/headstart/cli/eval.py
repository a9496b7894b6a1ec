"""`headstart eval`, and its commands that make a set."""

import sys
from typing import Any

import click

from headstart.cli.eval_export import SET_NUMBER, export, verify
from headstart.cli.eval_score import remove, score
from headstart.cli.leakage import check_leakage
from headstart.cli.options import NumberRange, existing_service, json_option, project_argument
from headstart.cli.terminal import print_json, print_line, progress_bar
from headstart.errors import HeadstartError, InputError
from headstart.text import counted


@click.group("eval", commands=[check_leakage, export, remove, score, verify])
def eval_() -> None:
    """Keep a clean eval set, and score model versions on it.

    PROJECT_ID is always the training project's. The usual order is create, hold-out, agree,
    resolve, freeze. After that, `headstart serve` scores new versions by itself.
    """


@eval_.command()
@project_argument
@click.option(
    "--size",
    type=click.IntRange(min=1),
    default=100,
    show_default=True,
    help="Frames to draw. Whole episodes can make it more.",
)
@click.option("--seed", type=click.IntRange(0, 2**53), default=0, help="Of the draw. Default: 0.")
@click.option(
    "--episode-field",
    metavar="NAME",
    help="The field of a task's data or meta that names its clip, camera or day.",
)
@click.option(
    "--labelers",
    type=click.IntRange(1, 2),
    default=2,
    show_default=True,
    help="For each task. With 1, a second person reviews.",
)
@click.option(
    "--min-iou",
    type=NumberRange(0.3, 0.95),
    default=0.7,
    show_default=True,
    help="Two labelers' regions agree from this overlap up.",
)
@click.option("--replace", is_flag=True, help="Archive the project's set, and draw a new one.")
@click.option("--hold-out", "take", is_flag=True, help="Then run `hold-out`.")
@json_option
def create(project_id: int, take: bool, as_json: bool, **options: Any) -> None:
    """Draw a random sample of unfinished tasks, and copy it to a project of its own.

    \b
    Example:
      headstart eval create 7 --episode-field clip --hold-out
    """
    from headstart.cli.eval_output import print_status
    from headstart.evalset import creating, holding_out, sets

    service = existing_service()
    with progress_bar() as progress:
        stored = creating.create(service, project_id, creating.SetOptions(**options), progress)
        taken = holding_out.hold_out(service, project_id, progress) if take else None
    if taken and not as_json:
        click.echo(f"Took {counted(taken.removed, 'task')} out of project {project_id}.")
    print_status(sets.status(service, stored), as_json)


@eval_.command("hold-out")
@project_argument
@json_option
def hold_out(project_id: int, as_json: bool) -> None:
    """Check the copy, then delete the set's tasks from the training project.

    A task with an annotation or a draft stays, and the command then exits with 1.

    \b
    Example:
      headstart eval hold-out 7
    """
    from headstart.evalset import holding_out
    from headstart.text import listed_ids

    with progress_bar() as progress:
        done = holding_out.hold_out(existing_service(), project_id, progress)
    if as_json:
        print_json(done)
    else:
        click.echo(f"Took {counted(done.removed, 'task')} out of project {project_id}.")
        if done.left:
            click.echo(
                f"Left in it, and still protected: tasks {listed_ids(done.left)}. Someone has "
                "worked on them or changed them, or Label Studio did not list them."
            )
    sys.exit(1 if done.left else 0)


@eval_.command()
@project_argument
@json_option
def agree(project_id: int, as_json: bool) -> None:
    """List where the labelers differ, with links. Exits with 1 until every task is settled.

    \b
    Example:
      headstart eval agree 7
    """
    from headstart.cli.eval_output import print_progress
    from headstart.evalset.labeling import refresh

    progress = refresh(existing_service(), project_id)
    print_progress(project_id, progress, as_json)
    sys.exit(1 if progress.open or progress.unlabeled else 0)


@eval_.command()
@project_argument
@click.option("--task", type=int, metavar="ID", help="A task of the eval project.")
@click.option("--keep", type=int, metavar="ID", help="Its right annotation, if it has several.")
@click.option(
    "--all-reviewed",
    is_flag=True,
    help="The reviewer has checked every task that has one annotation, by someone else.",
)
@click.option(
    "--reviewer",
    metavar="USER",
    help="A Label Studio user's e-mail address or id. Default: the owner of the token.",
)
def resolve(
    project_id: int, task: int | None, keep: int | None, all_reviewed: bool, reviewer: str | None
) -> None:
    """Record a person's decision on a task, or their review of one labeler's work.

    A later edit of the task's labels opens it again. Exits with 1 if a task stays open, as one
    with signs of a prediction does.

    \b
    Examples:
      headstart eval resolve 7 --task 412 --keep 930
      headstart eval resolve 7 --all-reviewed --reviewer 3
    """
    from headstart.cli.eval_output import print_open
    from headstart.evalset import labeling

    if (task is None) != all_reviewed or (all_reviewed and keep is not None):
        raise InputError("Give either --task, with --keep if it needs one, or --all-reviewed.")
    done = labeling.resolve(
        existing_service(), project_id, None if task is None else {task: keep}, reviewer
    )
    if done.decided or not done.open:
        click.echo(f"Recorded the decision on {counted(done.decided, 'task')}.")
    if done.open:
        print_open(done.open)
        click.echo(
            f"Still open, since no decision settles that: {counted(len(done.open), 'task')}."
        )
        sys.exit(1)


@eval_.command()
@project_argument
@json_option
def freeze(project_id: int, as_json: bool) -> None:
    """Store the labels and the files' hashes for good.

    Exits with 1 while a task is unlabeled or disputed, or shows signs of a prediction.

    \b
    Example:
      headstart eval freeze 7
    """
    from headstart.cli.eval_output import print_progress, print_status
    from headstart.evalset import labeling, sets

    service = existing_service()
    with progress_bar() as progress:
        stored = labeling.freeze(service, project_id, progress)
    if as_json or stored.info.frozen_at:
        print_status(sets.status(service, stored), as_json)
    else:
        print_progress(project_id, stored.progress, as_json)
        click.echo("The set is not frozen.")
    sys.exit(0 if stored.info.frozen_at else 1)


@eval_.command()
@project_argument
@SET_NUMBER
@json_option
def status(project_id: int, number: int | None, as_json: bool) -> None:
    """Show the set's size, age and warnings, and the scores of every version.

    \b
    Example:
      headstart eval status 7 --json
    """
    from headstart.cli.eval_output import print_status
    from headstart.evalset import labeling, sets

    service = existing_service()
    if not sets.find_set(service, project_id, number).info.archived_at:
        try:
            labeling.refresh(service, project_id)
        except HeadstartError as error:
            print_line(f"Shown as last seen. {error}", err=True)
    print_status(sets.status(service, sets.find_set(service, project_id, number)), as_json)
