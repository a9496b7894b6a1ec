"""Every kind of region that Headstart scores. To add one, write its file and list it here."""

from pkgutil import resolve_name
from typing import Any

from headstart.scoring.kinds.base import Kind

# As `file:class`, in the order of their codes.
_LISTED = (
    "box:Box",
    "polygon:Polygon",
    "ellipse:Ellipse",
    "mask:Mask",
    "keypoint:Keypoint",
    "span:Span",
    "timeline:TimelineRange",
    "track:Track",
    "choice:Choice",
    "choice:Taxonomy",
    "text:Text",
    "number:Rating",
    "number:Number",
    "node_span:HtmlSpan",
    "node_span:DialogueSpan",
    "series:SeriesRange",
)
KINDS: tuple[Kind[Any], ...] = tuple(resolve_name(f"{__name__}.{name}")() for name in _LISTED)
