"""Users' files: images, lists and label formats."""
