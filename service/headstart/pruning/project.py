"""Imports the kept frames into a project. Repeating it adds only the frames that are missing."""

import hashlib
from collections.abc import Iterator
from urllib.parse import unquote

from headstart.files.paths import UPLOAD_PREFIX
from headstart.labelstudio.importing import Importer
from headstart.progress import Progress
from headstart.pruning.names import upload_name
from headstart.pruning.outputs import contents, image_urls
from headstart.pruning.plan import Plan


def import_frames(plan: Plan, importer: Importer, prefix: str | None, progress: Progress) -> int:
    """Returns how many tasks were added. Without a URL prefix, the frames are uploaded."""
    present = set(importer.present())
    if prefix:
        missing = [url for url in image_urls(plan, prefix) if url not in present]
        importer.add_addresses(missing)
        return len(missing)
    uploaded = {UPLOAD_PREFIX.sub("", unquote(url).rpartition("/")[2]) for url in present}
    return importer.upload(file for file in _uploads(plan, progress) if file[0] not in uploaded)


def _uploads(plan: Plan, progress: Progress) -> Iterator[tuple[str, bytes]]:
    total = len(plan.training_frames)
    for done, (name, content) in enumerate(contents(plan, for_tasks=True), 1):
        progress("Importing", done, total)
        # Tomorrow's cam1/frame_1.jpg must not pass for today's, so the content is in the name.
        digest = hashlib.blake2b(content, digest_size=4).hexdigest()
        yield f"{digest}-{upload_name(name)}", content
