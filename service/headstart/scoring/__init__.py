"""From the regions of a prediction and an annotation to outcomes. No I/O."""
