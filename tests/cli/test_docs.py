"""Every command, option, setting and variable is explained somewhere."""

import re

import click
import pytest

from headstart.cli import headstart
from headstart.settings import Settings
from tests.support.real_parts import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DOCS = "\n".join(page.read_text() for page in PAGES)


def commands(group=headstart, path="headstart"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
        else:
            yield pytest.param(f"{path} {name}", command, id=f"{path} {name}")


@pytest.mark.parametrize(("name", "command"), list(commands()))
def test_a_command_has_an_example_and_is_in_the_docs(name, command):
    assert re.search(rf"Examples?:\n.*{name}", command.help, re.DOTALL)
    assert name in DOCS
    assert all(option.help for option in command.params if isinstance(option, click.Option))


def test_every_setting_and_variable_is_in_the_docs():
    source = "".join(path.read_text() for path in (ROOT / "service").rglob("*.py"))
    variables = set(re.findall(r'"((?:HEADSTART|LABEL_STUDIO)_[A-Z_]+)"', source))
    assert len(variables) > 5
    assert [name for name in (*variables, *Settings.__struct_fields__) if name not in DOCS] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
