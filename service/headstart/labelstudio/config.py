"""Reads from a labeling config which controls it has, and when the editor shows each."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from headstart.errors import InputError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_BY_CHOICE = ("choice-selected", "choice-unselected")


class Condition(Struct, frozen=True):
    """A control is shown only while this holds: from `visibleWhen`, or from `whenLabelValue`."""

    control: str
    when: str  # one of `_BY_CHOICE`, or "label"
    tag: str | None  # the control whose choice decides; None for any
    values: tuple[str, ...]  # any one of these, or any value at all if there are none


class Controls(Struct, frozen=True):
    """A project's is stored as JSON."""

    names: tuple[str, ...]
    conditions: tuple[Condition, ...] = ()
    per_region: tuple[str, ...] = ()  # only given where there are conditions


def read_controls(path: Path) -> Controls | None:
    """Reads a config from a file, as `parse_controls` does."""
    how = "Save the XML from Settings > Labeling Interface > Code."
    try:
        controls = parse_controls(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not a labeling config: {error}. {how}") from None
    if controls and not controls.names:
        raise InputError(f"{path} has no control, that is no tag with name and toName. {how}")
    return controls


def parse_controls(config: bytes | str) -> Controls | None:
    """Reads the controls, or gives None where a Repeater makes their names only templates.

    Raises `ValueError` if the config is not XML.
    """
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(config.lstrip())
        found = list(_controls(root, []))
    except (ElementTree.ParseError, LookupError, RecursionError) as error:
        raise ValueError(str(error)) from None
    names = tuple(sorted({tags[-1]["name"] for tags in found}))
    if any("{" in name for name in names):
        return None
    # A result holds a choice's alias, and a condition may name its value.
    aliases = [(tag.get("value"), tag.attrib["alias"]) for tag in root.iterfind(".//*[@alias]")]
    conditions = tuple(condition for tags in found for condition in _conditions(tags, aliases))
    per_region = [tags[-1]["name"] for tags in found if tags[-1].get("perregion") == "true"]
    return Controls(names, conditions, tuple(per_region) if conditions else ())


def _controls(tag: "Element", around: list[dict[str, str]]) -> Iterator[list[dict[str, str]]]:
    """Yields for each control the attributes of the tags around it, and last its own."""
    own = {key.lower(): value for key, value in tag.attrib.items()}
    if own.get("name") and own.get("toname"):
        yield [*around, own]
    for child in tag:
        yield from _controls(child, [*around, own])


def _conditions(
    tags: list[dict[str, str]], aliases: list[tuple[str | None, str]]
) -> Iterator[Condition]:
    def with_aliases(values: list[str]) -> tuple[str, ...]:
        return *filter(None, values), *(alias for value, alias in aliases if value in values)

    control = tags[-1]
    if control.get("perregion") == "true" and control.get("whenlabelvalue"):
        yield Condition(control["name"], "label", None, with_aliases([control["whenlabelvalue"]]))
    for tag in tags:
        if tag.get("visiblewhen") in _BY_CHOICE:
            values = with_aliases(tag.get("whenchoicevalue", "").split(","))
            yield Condition(control["name"], tag["visiblewhen"], tag.get("whentagname"), values)
