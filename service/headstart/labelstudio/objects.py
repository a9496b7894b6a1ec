"""Finds what a task shows: the image, text or recording that its regions lie on."""

import re
from collections.abc import Mapping, Sequence
from html.parser import HTMLParser
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

from msgspec import Struct

from headstart.files.paths import CLOUD_SCHEMES, file_name
from headstart.files.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES, suffix_of

MOST_CHARACTERS = 50_000

ContentType = Literal["image", "text", "html", "audio", "video", "other"]

_TYPE_OF_TAG: dict[str, ContentType] = {
    "image": "image",
    "text": "text",
    "paragraphs": "text",
    "hypertext": "html",
    "audio": "audio",
    "audioplus": "audio",
    "video": "video",
}
_TYPE_OF_SUFFIX: dict[str, ContentType] = {
    **dict.fromkeys({*IMAGE_SUFFIXES, ".svg"}, "image"),
    **dict.fromkeys(VIDEO_SUFFIXES, "video"),
    **dict.fromkeys((".aac", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav"), "audio"),
    ".txt": "text",
    ".html": "html",
}
_ADDRESS_STARTS = ("http://", "https://", "/data/", "data:", "upload/", *CLOUD_SCHEMES)
_VARIABLE = re.compile(r"\$(\w+(?:\.\w+|\[\d+\])*)")


class ObjectTag(NamedTuple):
    """A tag of the labeling config that shows part of a task's data."""

    type: ContentType
    attributes: Mapping[str, str]  # their names in lower case


class Content(Struct, omit_defaults=True):
    """One data object of a task. It has a text, a picture's `src`, a problem, or only a name."""

    type: ContentType
    name: str = ""  # of its file
    text: str | None = None
    turns: list[int] | None = None  # where in the text each turn of a dialogue starts
    src: str | None = None
    problem: str | None = None


class DataObject(NamedTuple):
    content: Content
    address: str | None = None  # of the file, which is still to be fetched


def object_tags(config: str | bytes) -> dict[str, ObjectTag]:
    """Reads a labeling config's objects, by name. A broken config has none."""
    try:
        elements = list(ElementTree.fromstring(config.strip()).iter())
    except ElementTree.ParseError:
        return {}
    tags = [(e.tag.lower(), {k.lower(): v for k, v in e.attrib.items()}) for e in elements]
    shown = {name for _, given in tags for name in given.get("toname", "").split(",")}
    return {
        given["name"]: ObjectTag(_TYPE_OF_TAG.get(tag, "other"), given)
        for tag, given in tags
        if given.get("name") and given["name"] in shown
    }


def find_object(
    data: Mapping[str, Any],
    tags: Mapping[str, ObjectTag],
    name: str | None,
    item: int = 0,
    *,
    pictured: bool = False,
    marked_up: bool = False,
    quotes: Sequence[str] = (),
) -> DataObject:
    """Finds the object that regions name in `to_name`.

    An export has no labeling config. The field is then told from its name and value, from
    whether the regions are `pictured` or lie in `marked_up` text, and from their `quotes`.
    """
    tag = tags.get(name) if name else next(iter(tags.values()), None)
    given = tag.attributes if tag else {}
    if tag:
        value = _filled(given.get("valuelist") or given.get("value", ""), data)
    else:
        value = data.get(name or "") or max(
            data.values(), key=lambda value: _fit(value, pictured, quotes), default=None
        )
    if isinstance(value, list) and value and all(isinstance(turn, dict) for turn in value):
        return DataObject(_dialogue(value, given))
    if isinstance(value, list):
        value = value[item] if 0 <= item < len(value) else None
    if not isinstance(value, str | int | float) or value == "":
        return DataObject(Content("other", problem="The task has nothing to show here."))

    value = str(value)
    type_ = tag.type if tag else "image" if pictured else "html" if marked_up else _type_of(value)
    in_file = given.get("valuetype") == "url" if tag else _is_address(value) and not quotes
    if type_ in ("text", "html") and not in_file:
        return DataObject(text_content(value, type_))
    return DataObject(Content(type_, file_name(value)[-200:]), value)


def text_content(text: str, type_: ContentType, name: str = "") -> Content:
    """HTML is shown as its text, which is what the offsets of its spans count."""
    if type_ == "html":
        parser = _TextOfHtml()
        parser.feed(text)
        parser.close()
        text = "".join(parser.parts)
    return Content("text", name, text[:MOST_CHARACTERS])


class _TextOfHtml(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag == "br":
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if self.cdata_elem is None:  # not a script or a style
            self.parts.append(data)


def _dialogue(turns: list[dict[str, Any]], attributes: Mapping[str, str]) -> Content:
    text, starts = "", []
    for turn in turns:
        author = turn.get(attributes.get("namekey", "author"))
        text += f"{author}: " if author else ""
        starts.append(len(text))
        text += f"{turn.get(attributes.get('textkey', 'text'), '')}\n"
        if len(text) > MOST_CHARACTERS:
            break
    return Content("text", text=text[:-1][:MOST_CHARACTERS], turns=starts)


def _filled(template: str, data: Mapping[str, Any]) -> Any:
    """Fills in `$image`, `$doc.pages[0]` or `Asked: $question`."""

    def look_up(variable: re.Match[str]) -> Any:
        value: Any = data
        try:
            for key in re.findall(r"\w+", variable[1]):
                value = value[int(key) if isinstance(value, list) else key]
        except (LookupError, TypeError, ValueError):
            return ""
        return value

    if whole := _VARIABLE.fullmatch(template):
        # An uploaded file has this key, whatever the config calls its field.
        return look_up(whole) or data.get("$undefined$")
    return _VARIABLE.sub(lambda variable: str(look_up(variable)), template)


def _fit(value: Any, pictured: bool, quotes: Sequence[str]) -> tuple[int, bool, bool, int]:
    """How well a field fits the regions. The best sorts last."""
    first = value[0] if isinstance(value, list) and value else value
    if not isinstance(first, str | dict):
        return -1, False, False, 0
    text, type_ = str(value), _type_of(str(first))
    is_file = type_ in ("image", "audio", "video") or (pictured and type_ == "other")
    return sum(quote in text for quote in quotes), is_file, type_ == "image", len(text)


def _is_address(value: str) -> bool:
    return value.startswith(_ADDRESS_STARTS) and "\n" not in value


def _type_of(value: str) -> ContentType:
    if _is_address(value):
        return _TYPE_OF_SUFFIX.get(suffix_of(file_name(value)), "other")
    by_suffix = _TYPE_OF_SUFFIX.get(suffix_of(value)) if "\n" not in value else None
    return by_suffix if by_suffix in ("image", "audio", "video") else "text"
