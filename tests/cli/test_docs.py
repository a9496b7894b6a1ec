"""Every command, option, setting and variable is explained, and the docs name only real ones."""

import re
import shlex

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


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_links_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_examples_use_options_that_their_commands_have():
    examples = re.findall(r"(?:^|`)headstart ([a-z][^`\n]*)", DOCS, re.MULTILINE)
    assert len(examples) > 50
    for example in examples:
        command, words = headstart, shlex.split(example, comments=True)
        while words and isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known | {"--help"}, example
