"""What several commands share: their options, and the service that they work on."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from headstart import settings

if TYPE_CHECKING:
    from headstart.core.service import Service

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
PROJECT = click.IntRange(1, 2**31 - 1)
project_argument = click.argument("project_id", type=PROJECT)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

_FILTERS = {
    "session": ("N", "Only this training session."),
    "class": ("NAME", "Only regions of this class."),
    "labeler": ("ID", "Only this labeler's annotations. Repeat it for several."),
    "exclude_labeler": ("ID", "Leave out this labeler's annotations. Repeat it for several."),
    "version": ("V", "Only predictions of this model version."),
    "since": ("DATE", "Only annotations from this day on (UTC)."),
    "until": ("DATE", "Only annotations up to this day, included."),
}


class NumberRange(click.FloatRange):
    """Click's own range lets "nan" through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"give a number from {self.min} to {self.max}.", param, ctx)
        return number


def existing_service() -> "Service":
    from headstart.core.service import Service

    return Service.existing()


def _stack(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def settings_options(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Gives a flag for each setting, and --config."""
    fields = settings.schema()["properties"]
    options = []
    for name in settings.Settings.__struct_fields__:
        field, flag = fields[name], name.replace("_", "-")
        default, text = field["default"], field["description"]
        if isinstance(default, bool):
            options.append(click.option(f"--{flag}/--no-{flag}", default=None, help=text))
        elif name not in without:
            text += (
                "" if default is None else f" Default {default}; {settings.allowed(name, field)}."
            )
            options.append(click.option(f"--{flag}", metavar="VALUE", help=text))
    config = click.option("--config", type=FILE, help="A JSON file of settings. Flags win over it.")
    return _stack(*options, config)


def filter_options() -> Callable[[Command], Command]:
    return _stack(
        *(
            click.option(
                f"--{name.replace('_', '-')}",
                metavar=metavar,
                multiple=name.endswith("labeler"),
                help=text,
            )
            for name, (metavar, text) in _FILTERS.items()
        )
    )


def output_options() -> Callable[[Command], Command]:
    return _stack(
        click.option("--json", "as_json", is_flag=True, help="Print the report as JSON."),
        click.option("--html", type=FILE, help="Write the report as one page that opens offline."),
        click.option(
            "--brief",
            is_flag=True,
            help="Only the decisions, with nobody named. With --html, one page to print.",
        ),
        click.option("--points-csv", type=FILE, help="Write the points as CSV."),
        click.option("--images-csv", type=FILE, help="Write a row for each annotation as CSV."),
        click.option("--inter-csv", type=FILE, help="Write the images between T1 and T2 as CSV."),
        click.option(
            "--corrections",
            type=FILE,
            help="Write each task's data, prelabel, final label and outcomes as JSON Lines.",
        ),
        click.option("--no-media", is_flag=True, help="Put no task's picture or text on the page."),
    )


def given_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    flags = {name: options.get(name) for name in settings.Settings.__struct_fields__}
    return settings.read_config(options["config"]) | _given(flags)


def given_filters(options: Mapping[str, Any]) -> dict[str, Any]:
    return _given({name: options[name] for name in _FILTERS})


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, ())}
