"""Every kind of region that Headstart scores."""

from typing import Any

from headstart.scoring.kinds.base import Kind
from headstart.scoring.kinds.box import Box
from headstart.scoring.kinds.choice import Choice, Taxonomy
from headstart.scoring.kinds.ellipse import Ellipse
from headstart.scoring.kinds.keypoint import Keypoint
from headstart.scoring.kinds.mask import Mask
from headstart.scoring.kinds.polygon import Polygon
from headstart.scoring.kinds.span import Span
from headstart.scoring.kinds.text import Text
from headstart.scoring.kinds.timeline import TimelineRange
from headstart.scoring.kinds.track import Track

# In the order of their codes.
KINDS: tuple[Kind[Any], ...] = (
    Box(),
    Polygon(),
    Ellipse(),
    Mask(),
    Keypoint(),
    Span(),
    TimelineRange(),
    Track(),
    Choice(),
    Taxonomy(),
    Text(),
)
