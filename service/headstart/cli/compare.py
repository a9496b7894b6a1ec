from typing import TYPE_CHECKING

import click

from headstart.cli.options import existing_service, json_option, project_argument
from headstart.cli.terminal import print_json, print_table, say

if TYPE_CHECKING:
    from headstart.report.comparing.findings import ModelComparison


@click.command()
@project_argument
@click.argument("versions", nargs=-1, metavar="[VERSION VERSION]")
@json_option
def compare(project_id: int, versions: tuple[str, ...], as_json: bool) -> None:
    """Say which of two models is better, from fair evidence only. It runs no model.

    Fair evidence is the challenger split, the eval set, or annotations made with no prelabels.
    Each model is taken at its own best cut-off. With no versions, it picks the likeliest two.

    \b
    Examples:
      headstart compare 7
      headstart compare 7 v12 v13 --json
    """
    from headstart.report.comparing.models import compare_models

    found = compare_models(existing_service(), project_id, versions)
    (print_json if as_json else print_comparison)(found)


def print_comparison(found: "ModelComparison") -> None:

    say(f"{found.words.title}.", "bold")
    say(found.words.evidence)
    for one in found.evidence:
        print_table(
            [one.title, f">{one.metric}", ">Tasks", ">Judged at cut-off"],
            [
                [name, _share(own.score), own.images, _cutoff(own.cutoff)]
                for name, own in ((found.a, one.a), (found.b, one.b))
            ],
        )
        for note in one.notes:
            say(note)
    say("")
    say(f"Next: {found.words.action}")
    for notice in found.notices:
        say(f"Note: {notice}", "yellow")


def _share(score: float | None) -> str:
    return "-" if score is None else f"{score:.1%}"


def _cutoff(cutoff: float | None) -> str:
    return "-" if cutoff is None else f"{cutoff:g}" if cutoff else "none"
