import sys

import click

from headstart.cli.options import existing_service, json_option
from headstart.cli.terminal import print_json, print_line


@click.group()
def alerts() -> None:
    """List alerts, send a test alert, or retry deliveries."""


@alerts.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the newest alerts, and how their delivery went.

    \b
    Example:
      headstart alerts list --json
    """
    from headstart.alerts.alert import recent_alerts

    found = recent_alerts(existing_service())
    if as_json:
        print_json(found)
        return
    for alert in found:
        print_line(f"{alert.created_at:%Y-%m-%d %H:%M} UTC  {alert.title}")
        for sent in alert.deliveries:
            print_line(f"    {sent.channel}: {sent.state} {sent.error or ''}")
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
        print_line(f"{channel}: {error or 'sent'}")
    sys.exit(1 if any(error for _, error in results) else 0)


@alerts.command()
def retry() -> None:
    """Have the service try again, now, every delivery that failed or gave up.

    \b
    Example:
      headstart alerts retry
    """
    from headstart.alerts.delivery import retry_deliveries

    click.echo(f"Deliveries to try again: {retry_deliveries(existing_service())}")
