import click

from headstart.cli.options import existing_service


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    default=8000,  # environment.DEFAULT_PORT, whose module would slow every command's start
    show_default=True,
    type=click.IntRange(1, 65535),
    help="The port to listen on.",
)
@click.option(
    "--processes", default=1, show_default=True, type=click.IntRange(1, 64), help="Web processes."
)
def serve(host: str, port: int, processes: int) -> None:
    """Run the web service. Without REDIS_URL it also does the scoring.

    \b
    Example:
      headstart serve --host 0.0.0.0 --port 8000
    """
    from headstart.web.server import serve as run

    run(host, port, processes)


@click.command()
def worker() -> None:
    """Run an RQ worker. Needs REDIS_URL, and the same database as `serve`.

    \b
    Example:
      REDIS_URL=redis://localhost:6379 headstart worker
    """
    from headstart.core.logs import start_logging
    from headstart_workers.worker import work

    start_logging()
    work()


@click.command()
def login() -> None:
    """Print a link that logs a browser in. It works for 15 minutes.

    \b
    Example:
      headstart login
    """
    from headstart.web.keys import login_link

    service = existing_service()
    click.echo(login_link(service.public_url, service.environment.secrets().token))
