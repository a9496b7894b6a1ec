import sys

import click

from headstart.cli.options import PROJECT
from headstart.cli.terminal import print_json
from headstart.text import counted, printable


@click.command()
@click.argument("project_id", type=PROJECT, required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def doctor(project_id: int | None, as_json: bool) -> None:
    """Check the set-up, and say how to fix each fault. Exits with 1 if there is one.

    Checks the database, the service, Redis and a worker, Label Studio's token, and the webhook,
    prelabel settings and gateway of every connected project, or of the one named.

    \b
    Example:
      headstart doctor
    """
    from headstart.admin.doctor import examine
    from headstart.environment import Environment

    findings = []
    for finding in examine(Environment(), project_id):
        findings.append(finding)
        if not as_json:
            mark = click.style("ok   ", "green") if finding.ok else click.style("FAULT", "red")
            subject = f"project {finding.project}: " if finding.project else ""
            click.echo(f"{mark} {subject}{finding.check}: {printable(finding.detail)}")
            if finding.fix:
                click.echo(f"      Fix: {printable(finding.fix)}")
    faults = sum(not finding.ok for finding in findings)
    if as_json:
        print_json({"ok": not faults, "checks": findings})
    else:
        click.echo(f"{counted(faults, 'fault')} found." if faults else "No fault found.")
    sys.exit(1 if faults else 0)
