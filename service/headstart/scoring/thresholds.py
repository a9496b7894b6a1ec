"""The settings that decide outcomes."""

from typing import Annotated

from msgspec import Meta, Struct

LOWEST_IOU = 0.1
FARTHEST_KEYPOINT = 100  # pixels
TOLERANCE = 1e-9


class Thresholds(Struct, frozen=True, kw_only=True):
    iou_min: Annotated[
        float,
        Meta(ge=LOWEST_IOU, le=0.5, description="Two regions pair from this overlap up."),
    ] = 0.3
    iou_perfect: Annotated[
        float,
        Meta(ge=0.6, le=0.95, description="A region counts as kept from this overlap up."),
    ] = 0.9
    confidence_threshold: Annotated[
        float,
        Meta(ge=0, le=1, description="Score as if this cut-off had hidden regions."),
    ] = 0.0
    keypoint_paired_px: Annotated[
        float,
        Meta(ge=1, le=FARTHEST_KEYPOINT, description="Two keypoints pair within this many pixels."),
    ] = 50.0
    keypoint_kept_px: Annotated[
        float,
        Meta(ge=0, le=50, description="A keypoint counts as kept within this many pixels."),
    ] = 5.0
