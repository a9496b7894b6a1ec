"""Choose the frames of recorder footage that are worth labeling. Sources are only read."""
