"""The counts that `headstart prune` prints."""

from headstart.cli.terminal import print_table, say
from headstart.metrics.evaluation import METRIC_NAMES, show, show_difference
from headstart.pruning.manifest import KIND_NAMES, ClassProof, Manifest, Proof
from headstart.text import counted, percent

MAX_ROWS = 12


def print_counts(manifest: Manifest) -> None:
    summary = manifest.summary
    say(
        f"Keep {summary.kept:,} of {counted(summary.frames, 'frame')} "
        f"({percent(summary.kept / summary.frames)}). The source is unchanged.",
        style="bold",
    )
    for count, what in (
        (summary.near_duplicates, "Near-duplicates"),
        (summary.copies, "Of those, copies of a picture elsewhere"),
        (summary.thinned, f"Thinned by --every {manifest.every}"),
        (summary.dropped_in_review, "Dropped in review"),
        (summary.held_out, "Held out, not pruned"),
        (summary.unreadable, "Unreadable"),
        (summary.skipped_files, "Other files, skipped"),
        (summary.measurements_reused, "Measurements reused"),
    ):
        if count:
            say(f"  {what}: {count:,}")

    print_table(
        ["Camera", ">Frames", ">Kept", ">Threshold in grey levels"],
        [
            [c.name, c.frames, c.kept, f"{c.limit:.1f}" if c.limit else "–"]
            for c in manifest.cameras
        ],
        MAX_ROWS,
    )
    print_table(
        ["Class", ">Frames before", ">After", ""],
        [
            [c.name, c.before, c.after, "rare: all kept" if c.rare else ""]
            for c in sorted(manifest.classes, key=lambda c: c.before)
        ],
    )
    undecided = [group for group in manifest.groups if group.decision is None]
    print_table(
        ["Flagged, until you decide", ">Frames", "From"],
        [
            [KIND_NAMES[group.kind], len(group.frames), group.frames[0]]
            for group in sorted(undecided, key=lambda group: -len(group.frames))
        ],
        MAX_ROWS,
    )
    print_table(["Unreadable", "Cause"], [[u.path, u.cause] for u in manifest.unreadable], MAX_ROWS)
    print_table(
        ["--threshold", ">Would keep", ""],
        [
            [f"{a.threshold:g}", a.kept, "this run" if a.threshold == manifest.threshold else ""]
            for a in manifest.thresholds
        ],
    )
    if manifest.advice:
        say("")
        say(manifest.advice)
    if manifest.proof:
        _print_proof(manifest.proof)


def _print_proof(proof: Proof) -> None:
    def both(row: ClassProof, name: str) -> str:
        values = getattr(row.before, name), getattr(row.after, name)
        return "–" if None in values else " → ".join(show(name, value) for value in values)

    say("")
    say(f"After pruning, on {counted(proof.images, 'held-out frame')}:", style="bold")
    for name, difference in proof.difference.items():
        say(f"  {METRIC_NAMES[name]}: {show_difference(name, difference)}")
    verdicts = {(True, True): "fell", (True, False): "fell, maybe by chance"}
    print_table(
        ["Class", ">mAP", ">F1", ""],
        [
            [c.name, both(c, "map"), both(c, "f1"), verdicts.get((c.fell, c.f1_change.fell), "")]
            for c in proof.classes
        ],
    )
    for row in proof.classes:
        if row.removed is not None:
            title = f"Removed from {row.name}: {counted(len(row.removed), 'frame')}"
            print_table([title], [[name] for name in row.removed] or [["none"]], MAX_ROWS)
    for notice in proof.notices:
        say(f"Note: {notice}")
