"""Refuses an option that is given twice with different values, where Click would take the last."""

import click


class StrictGroup(click.Group):
    """The top command. It checks the arguments of whichever command they name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        command: click.Command | None = self
        rest = list(args)
        while isinstance(command, click.Group) and rest:
            command = command.get_command(ctx, rest.pop(0))
        if command:
            _refuse_repeats(command, rest)
        return super().parse_args(ctx, args)


def _refuse_repeats(command: click.Command, args: list[str]) -> None:
    """Parses the arguments with a copy of the command whose options keep every value."""
    options = [param for param in command.params if isinstance(param, click.Option)]
    copies: list[click.Parameter] = []
    for number, option in enumerate(options):
        if option.secondary_opts:
            copies.append(click.Option([*option.opts, f"on{number}"], is_flag=True))
            copies.append(click.Option([*option.secondary_opts, f"off{number}"], is_flag=True))
        elif not (option.is_flag or option.count):
            names = [*option.opts, f"values{number}"]
            copies.append(click.Option(names, multiple=True, nargs=option.nargs))
    lenient = {"resilient_parsing": True, "ignore_unknown_options": True}
    copy = click.Command(None, lenient, params=copies, add_help_option=False)
    given = copy.make_context(None, args).params
    for number, option in enumerate(options):
        if given.get(f"on{number}") and given.get(f"off{number}"):
            raise click.UsageError(
                f"Give {option.opts[0]} or {option.secondary_opts[0]}, not both."
            )
        if not option.multiple and len(set(given.get(f"values{number}") or ())) > 1:
            raise click.UsageError(f"{option.opts[0]} is given twice, with different values.")
