"""Reads Pascal VOC's XML files, with entities off."""

from pathlib import Path
from typing import NamedTuple

from lxml import etree

from headstart.errors import InputError
from headstart.files.coco import LARGEST

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_CONFIDENCE = "confidence | score | attributes/attribute[name='score']/value"


class VocObject(NamedTuple):
    name: str
    box: tuple[float, float, float, float]  # left, top, width and height in pixels
    difficult: bool
    confidence: float | None


class VocFile(NamedTuple):
    size: tuple[float, float]  # 0 if not given
    objects: list[VocObject]


def read_voc(path: Path) -> VocFile:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
    try:
        root = etree.fromstring(path.read_bytes().lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: it is not XML: {error.msg}.") from None
    if next(root.iter(etree.Entity), None) is not None:
        raise InputError(f"{path} uses XML entities, which are not read.")
    if root.tag != "annotation":
        raise InputError(f"{path} is not a VOC file: it has <{root.tag!s}>, not <annotation>.")
    width, height = (_number(path, root, f"size/{side}") or 0 for side in ("width", "height"))
    return VocFile((width, height), [_object(path, one) for one in root.iterfind("object")])


def _object(path: Path, element: etree._Element) -> VocObject:
    name = element.findtext("name", "").strip()
    corners = [_number(path, element, f"bndbox/{corner}") for corner in _CORNERS]
    left, top, right, bottom = (corner or 0 for corner in corners)
    if not name or None in corners or right < left or bottom < top:
        raise InputError(
            f"{path}, line {element.sourceline}: an object needs a name, and a bndbox from xmin "
            "and ymin up to xmax and ymax."
        )
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    box = left, top, right - left, bottom - top
    return VocObject(name, box, difficult, _number(path, element, _CONFIDENCE))


def _number(path: Path, parent: etree._Element, paths: str) -> float | None:
    """Reads the first of the `paths`, which are separated by bars, that is not empty."""
    found = (element for one in paths.split(" | ") for element in parent.iterfind(one))
    element = next((one for one in found if one.text and one.text.strip()), None)
    if element is None:
        return None
    try:
        if abs(value := float(element.text or "")) <= LARGEST:
            return value
    except ValueError:
        pass
    raise InputError(f"{path}, line {element.sourceline}: <{element.tag!s}> must be a number.")
