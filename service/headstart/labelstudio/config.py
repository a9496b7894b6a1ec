"""Reads the names of the controls from a labeling config."""

from pathlib import Path

from headstart.errors import InputError


def read_controls(path: Path) -> frozenset[str] | None:
    """Reads the controls' names, or gives None where a Repeater makes them only templates."""
    from xml.etree import ElementTree

    how = "Save the XML from Settings > Labeling Interface > Code."
    try:
        tags = ElementTree.fromstring(path.read_bytes().lstrip(b" \t\r\n")).iter()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not a labeling config: {error}. {how}") from None
    attributes = [{key.lower(): value for key, value in tag.attrib.items()} for tag in tags]
    names = frozenset(tag["name"] for tag in attributes if tag.get("name") and tag.get("toname"))
    if not names:
        raise InputError(f"{path} has no control, that is no tag with name and toName. {how}")
    return None if any("{" in name for name in names) else names
