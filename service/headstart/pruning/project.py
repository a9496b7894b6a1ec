"""Imports the kept frames into a project. Repeating it adds only the frames that are missing."""

import hashlib
from collections.abc import Iterator
from urllib.parse import unquote

from headstart.files.paths import UPLOAD_PREFIX
from headstart.labelstudio.importing import Importer, NamedContent
from headstart.progress import Progress
from headstart.pruning.names import upload_name
from headstart.pruning.outputs import contents, task_meta, task_urls
from headstart.pruning.plan import Plan
from headstart.text import Json


def import_frames(plan: Plan, importer: Importer, prefix: str | None, progress: Progress) -> int:
    """Returns how many tasks were added. Without a URL prefix, the frames are uploaded."""
    present = set(importer.present())
    if prefix:
        missing = {url: meta for url, meta in task_urls(plan, prefix).items() if url not in present}
        importer.add_addresses(missing)
        return len(missing)
    uploaded = {UPLOAD_PREFIX.sub("", unquote(url).rpartition("/")[2]) for url in present}
    by_name = task_meta(plan)
    by_upload: dict[str, Json] = {}

    def new_files() -> Iterator[NamedContent]:
        for done, (name, content) in enumerate(contents(plan, for_tasks=True), 1):
            progress("Importing", done, len(by_name))
            # Tomorrow's cam1/frame_1.jpg must not pass for today's, so the content is in the name.
            upload = f"{hashlib.blake2b(content, digest_size=4).hexdigest()}-{upload_name(name)}"
            if upload not in uploaded:
                by_upload[upload] = by_name[name]
                yield upload, content

    return importer.upload(new_files(), by_upload)
