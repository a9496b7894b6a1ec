import click

from headstart.cli.options import existing_service, project_argument
from headstart.cli.terminal import say
from headstart.errors import InputError


@click.command()
@project_argument
@click.argument("overall", metavar="[X]", type=float, required=False)
@click.option(
    "--class",
    "classes",
    metavar="NAME=X|off",
    multiple=True,
    help="A class's own cut-off, or off to hide all of it. NAME= drops its own. Repeatable.",
)
@click.option("--suggested", is_flag=True, help="Start from those that the corrections suggest.")
@click.option("--off", is_flag=True, help="Start from none.")
def cutoff(
    project_id: int, overall: float | None, classes: tuple[str, ...], suggested: bool, off: bool
) -> None:
    """Have the gateway hide predicted regions below confidence X, the report's T1.

    With nothing but the project, shows the cut-offs in force, what they did, and the suggested.

    \b
    Examples:
      headstart cutoff 7 --suggested
      headstart cutoff 7 0.4 --class car=0.6 --class bus=off
      headstart cutoff 7 --off
    """
    import shlex

    from headstart.gateway.cutoffs import read_change, set_cutoffs
    from headstart.gateway.findings import how_to_get_one
    from headstart.report import cutoffs

    if suggested and off:
        raise InputError("Give either --suggested or --off.")
    change = read_change({"overall": overall, "classes": _classes(classes)})
    service = existing_service()
    if not (suggested or off or classes or overall is not None):
        status, unit = cutoffs.status_of(service, project_id)
        for line in status.describe(unit):
            say(line)
        if not status.gateway:
            say(f"Only the gateway can hide them. {how_to_get_one(project_id)}")
        elif status.applied and status.applied.stale:
            say("The cut-offs are stale: --suggested applies the better ones.")
        return
    if suggested:
        change, why = cutoffs.with_suggested(service, project_id, change)
        say(why)
    old, new = set_cutoffs(service, project_id, change, merge=not (suggested or off))
    say(f"The gateway hides {new.describe()}.", "bold")
    if new != old:
        back = [f"{old.overall:g}"] if old.overall else []
        back += [f"--class={name}={own}" for name, own in old.classes.items()]
        say(
            "Predictions that Label Studio already holds stay as they are. "
            f"`{shlex.join(['headstart', 'cutoff', str(project_id), '--off', *back])}` undoes this."
        )


def _classes(rules: tuple[str, ...]) -> dict[str, float | str | None]:
    found: dict[str, float | str | None] = {}
    for rule in rules:
        name, equals, level = (part.strip() for part in rule.rpartition("="))
        try:
            own = float(level) if level and level.lower() != "off" else level.lower() or None
        except ValueError:
            equals = ""
        if not equals:
            raise InputError(f"--class takes NAME=0.6 or NAME=off, not {rule!r}.")
        if found.setdefault(name, own) != own:
            raise InputError(f"--class gives {name!r} two cut-offs.")
    return found
