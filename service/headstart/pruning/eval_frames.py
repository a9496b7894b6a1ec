"""Finds an eval set's frames in the footage as the leakage check does, so the output passes it."""

from collections.abc import Iterator

from headstart.evalset import leakage
from headstart.evalset.leakage import DataFile, HeldOutData
from headstart.evalset.lookalikes import picture_of_pixels
from headstart.evalset.naming import set_named
from headstart.evalset.recognizer import Leak, Recognizer
from headstart.progress import Progress
from headstart.pruning.footage import Footage
from headstart.pruning.names import Warn
from headstart.text import counted


def frames_of_eval_set(
    named: str | int, footage: Footage, rare: set[int], warn: Warn, progress: Progress
) -> set[int]:
    recognizer = Recognizer.of_set(set_named(named))
    top = footage.folder.resolve().name
    files = [
        DataFile(str(frame), f"{top}/{name}", footage.folder / name)
        for frame, name in enumerate(footage.names[: footage.images])
    ]
    leaks = leakage.check(HeldOutData(recognizer), files, progress).leaks
    leaks += _in_videos(recognizer, footage, progress)
    if not leaks:
        warn(f"No frame of the eval set {named} is in {footage.path}.")
    if alike := [int(leak.file) for leak in leaks if leak.how == "same_picture"]:
        frames = counted(len(alike), "frame")
        warn(f"Held out for showing the same picture as an eval frame: {frames}.")
    for frame in sorted(rare.intersection(alike)):
        warn(f"{footage.names[frame]} has a rare class, but is held out for that.")
    return {int(leak.file) for leak in leaks}


def _in_videos(recognizer: Recognizer, footage: Footage, progress: Progress) -> Iterator[Leak]:
    top = f"{footage.path.resolve().name}/" if footage.path.is_dir() else ""
    for frame, pixels in footage.pictures(list(range(footage.images, len(footage.names)))):
        video = footage.video_of(frame)
        leak = video and recognizer.by_episode(str(frame), top + video.name)
        if leak := leak or recognizer.by_picture(str(frame), picture_of_pixels(pixels)):
            yield leak
        progress("Checking", frame + 1, len(footage.names))
