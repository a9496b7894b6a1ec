"""Users' files: suffixes, paths, lists, images and label formats."""
