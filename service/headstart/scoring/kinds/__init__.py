"""Every kind of region that Headstart scores."""

from typing import Any

from headstart.scoring.kinds.base import Kind
from headstart.scoring.kinds.box import Box

KINDS: tuple[Kind[Any], ...] = (Box(),)  # in the order of their codes
