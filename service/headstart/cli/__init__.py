"""The `headstart` command. Each command imports what it needs when it runs, to start quickly."""

import io
import os
import sys

import click

from headstart.cli.accept import accept
from headstart.cli.alerts import alerts
from headstart.cli.compare import compare
from headstart.cli.connect import connect, forget
from headstart.cli.cutoff import cutoff
from headstart.cli.demo import demo
from headstart.cli.doctor import doctor
from headstart.cli.eval import eval_
from headstart.cli.gateway import disconnect, promote
from headstart.cli.next import next_
from headstart.cli.prune import prune
from headstart.cli.repeats import StrictGroup
from headstart.cli.report import report
from headstart.cli.score import score
from headstart.cli.service import login, serve, worker
from headstart.cli.settings import settings
from headstart.cli.upkeep import backup, restore, retry, rotate
from headstart.errors import HeadstartError
from headstart.text import printable

_SAVING = (accept, next_, prune)
_USING = (alerts, compare, connect, demo, eval_, forget, login, report, score, settings)
_GATEWAY = (cutoff, disconnect, promote)
_RUNNING = (backup, doctor, restore, retry, rotate, serve, worker)


@click.group(
    cls=StrictGroup,
    commands=[*_USING, *_SAVING, *_GATEWAY, *_RUNNING],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Start with `headstart demo`. Every command has its own --help.",
)
@click.version_option(package_name="headstart")
def headstart() -> None:
    """Measure what a model's prelabels save your labelers in Label Studio."""


def main() -> None:
    # Nothing here multiplies large matrices, and idle BLAS threads spin on the other cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A damaged file gets a message of ours, not a screen of the decoders' own.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # users' text may not fit the terminal's encoding
    try:
        sys.exit(headstart(standalone_mode=False, prog_name="headstart"))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message())
    except HeadstartError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except UnicodeEncodeError as error:  # as from an argument in another encoding
        _fail(f"This text is not valid Unicode: {error.object[:200]!a}.")
    except click.Abort:
        sys.exit(130)


def _fail(message: str) -> None:
    click.echo(f"Error: {printable(message)}", err=True)
    sys.exit(2)
