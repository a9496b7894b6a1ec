"""Tells a file's type from its suffix."""

import os

# Label Studio accepts these as uploads, and browsers show them.
UPLOAD_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".webp"}
_OTHER_IMAGES = ".avif .gif .jfif .jp2 .pgm .ppm .tif .tiff"
_VIDEOS = ".3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv"
_CONTAINERS = (
    ".7z .arrow .bz2 .dcm .dng .gz .h5 .hdf5 .heic .heif .jxl .mdb .npy .npz .parquet .rar .rec "
    ".tar .tfrecord .tfrecords .tgz .xz .zip .zst"
)
# Labels, lists and notes. Ultralytics keeps a ".cache" of its labels.
_TEXTS = ".cache .cfg .csv .data .ini .json .jsonl .log .md .names .toml .tsv .txt .xml .yaml .yml"
IMAGE_SUFFIXES = {*UPLOAD_SUFFIXES, *_OTHER_IMAGES.split()}
VIDEO_SUFFIXES = set(_VIDEOS.split())
YAML_SUFFIXES = {".yaml", ".yml"}
# Files that may hold frames, but that the image decoder cannot open.
PACKED_SUFFIXES = {*VIDEO_SUFFIXES, *_CONTAINERS.split()}


def suffix_of(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path)[1].lower()  # noqa: PTH122


def is_image(path: str | os.PathLike[str]) -> bool:
    return suffix_of(path) in IMAGE_SUFFIXES


def is_text(path: str | os.PathLike[str]) -> bool:
    return suffix_of(path) in _TEXTS.split()
