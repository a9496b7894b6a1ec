import sys

import click

from headstart.text import printable


@click.group()
def alerts() -> None:
    """List alerts, send a test alert, or retry deliveries."""


@alerts.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print them as JSON.")
def list_(as_json: bool) -> None:
    """List the newest alerts, and how their delivery went.

    \b
    Example:
      headstart alerts list --json
    """
    from headstart.alerts.alert import recent_alerts
    from headstart.cli.output import print_json
    from headstart.core.service import Service

    found = recent_alerts(Service.existing())
    if as_json:
        print_json(found)
        return
    for alert in found:
        click.echo(printable(f"{alert.created_at:%Y-%m-%d %H:%M} UTC  {alert.title}"))
        for sent in alert.deliveries:
            click.echo(printable(f"    {sent.channel}: {sent.state} {sent.error or ''}".rstrip()))
    if not found:
        click.echo("No alerts yet.")


@alerts.command()
def test() -> None:
    """Send a test alert to every channel. Exits with 1 if one fails.

    \b
    Example:
      HEADSTART_ALERT_URLS=slack://TOKEN_A/TOKEN_B/TOKEN_C headstart alerts test
    """
    from headstart.alerts.delivery import send_test
    from headstart.core.service import Service
    from headstart.environment import Environment

    with Service.existing_or_temporary(Environment()) as service:
        results = send_test(service)
    for channel, error in results:
        click.echo(printable(f"{channel}: {error or 'sent'}"))
    sys.exit(1 if any(error for _, error in results) else 0)


@alerts.command()
def retry() -> None:
    """Have the service try again, now, every delivery that failed or gave up.

    \b
    Example:
      headstart alerts retry
    """
    from headstart.alerts.delivery import retry_deliveries
    from headstart.core.service import Service

    click.echo(f"Deliveries to try again: {retry_deliveries(Service.existing())}")
