"""Finds an eval set's frames in the footage as the leakage check does, so the output passes it."""

from headstart.evalset import leakage
from headstart.evalset.leakage import Candidate, Leak, Recognizer
from headstart.evalset.lookalikes import picture_of_pixels
from headstart.evalset.naming import set_named
from headstart.files.images import ImageProblem
from headstart.progress import Progress
from headstart.pruning.footage import Folder, Footage, Video
from headstart.pruning.names import Warn
from headstart.text import counted


def frames_of_eval_set(
    named: str, footage: Footage, rare: set[int], warn: Warn, progress: Progress
) -> set[int]:
    contents = set_named(named)
    if isinstance(footage, Folder):
        top = footage.path.resolve().name
        files = [
            Candidate(str(frame), f"{top}/{name}", (footage.path / name).read_bytes)
            for frame, name in enumerate(footage.names)
        ]
        leaks = leakage.check(contents, files, progress).leaks
    else:
        leaks = _in_video(Recognizer(contents), footage, progress)
    if not leaks:
        warn(f"No frame of the eval set {named} is in {footage.path}.")
    if alike := [int(leak.file) for leak in leaks if leak.how == "same_picture"]:
        frames = counted(len(alike), "frame")
        warn(f"Held out for showing the same picture as an eval frame: {frames}.")
    for frame in sorted(rare.intersection(alike)):
        warn(f"{footage.names[frame]} has a rare class, but is held out for that.")
    return {int(leak.file) for leak in leaks}


def _in_video(recognizer: Recognizer, video: Video, progress: Progress) -> list[Leak]:
    leaks = []
    for frame, load in enumerate(video.loads(range(len(video.names)))):
        leak = recognizer.by_episode(str(frame), video.path.name)
        if not leak and not isinstance(pixels := load(), ImageProblem):
            leak = recognizer.by_picture(str(frame), picture_of_pixels(pixels))
        leaks += [leak] if leak else []
        progress("Checking", frame + 1, len(video.names))
    return leaks
