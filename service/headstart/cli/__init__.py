"""The `headstart` command. Each command imports what it needs when it runs, to start quickly."""

import io
import os
import sys
from collections import UserDict
from pkgutil import resolve_name
from typing import Any

import click

from headstart.cli.repeats import StrictGroup
from headstart.errors import HeadstartError
from headstart.text import printable

# The commands in each file. A file is imported only when one of them is needed.
_FILES = {
    "accept": ["accept"],
    "alerts": ["alerts"],
    "compare": ["compare"],
    "connect": ["connect", "forget"],
    "cutoff": ["cutoff"],
    "demo": ["demo"],
    "doctor": ["doctor"],
    "eval": ["eval_"],
    "gateway": ["disconnect", "promote"],
    "next": ["next_"],
    "prune": ["prune"],
    "report": ["report"],
    "score": ["score"],
    "service": ["login", "serve", "worker"],
    "settings": ["settings"],
    "upkeep": ["backup", "restore", "retry", "rotate"],
}


class _Commands(UserDict[str, Any]):
    """Holds each command's import path, and gives the command."""

    def __getitem__(self, name: str) -> Any:
        return resolve_name(self.data[name])


@click.group(
    cls=StrictGroup,
    commands=_Commands(
        (function.rstrip("_"), f"{__name__}.{file}:{function}")
        for file, functions in _FILES.items()
        for function in functions
    ),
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
