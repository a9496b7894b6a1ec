"""Compares a model trained before pruning with one trained after, on the same held-out frames."""

from pathlib import Path

from headstart.errors import InputError
from headstart.evalset.naming import set_named
from headstart.metrics.evaluation import ClassScore, Resampled, differences, paired
from headstart.metrics.measures import EvalOptions
from headstart.metrics.score_files import read_truth, score_file
from headstart.metrics.task_files import truth_of_set
from headstart.pruning.manifest import ClassProof, Proof
from headstart.pruning.plan import Plan


def compare(truth: Path | None, eval_set: str | None, before: Path, after: Path) -> Proof:
    contents = set_named(eval_set) if eval_set and not truth else None
    if truth:
        true = read_truth(truth)
    elif contents and contents.frozen_at:
        true = truth_of_set(contents)
    else:
        raise InputError("Proof needs the true labels: give --truth, or a frozen --eval-set.")
    options = EvalOptions(class_replicates=True)
    files = [score_file(true, path, None, options) for path in (before, after)]
    old, new = (one.fair for one in files)
    if not (old and new):
        raise InputError(
            f"All labels in {truth} began as a model's prelabels and favour that model, so they "
            "prove nothing. Use labels made with no prelabels, such as an eval set."
        )
    # Both list every class of the truth, and list those first.
    rows = zip(old.evaluation.by_class, new.evaluation.by_class, strict=False)
    classes = [_of_class(a, b, old, new) for a, b in rows if a.truth]
    notices = list(dict.fromkeys(n for one in files for n in one.scored.evaluation.notices))
    return Proof(old.evaluation.images, differences(old, new), classes, notices)


def add_proof(plan: Plan, proof: Proof) -> None:
    """Adds, for each class that fell, the frames with it that this run leaves out."""
    for row in proof.classes:
        frames = plan.overrides.classes.get(row.name)
        if row.fell and frames is None:
            plan.manifest.warnings.append(
                f"“{row.name}” fell. To list what was removed from it, give --labels that have it."
            )
        elif row.fell and frames:
            removed = (
                f for f in frames - plan.overrides.held_out if not plan.selection.training[f]
            )
            row.removed = [plan.footage.names[frame] for frame in sorted(removed)]
    plan.manifest.proof = proof


def _of_class(a: ClassScore, b: ClassScore, old: Resampled, new: Resampled) -> ClassProof:
    series = old.class_f1[a.label], new.class_f1[a.label]
    change = paired(b.f1 - a.f1, *series, old.evaluation.episodes)
    fell = b.f1 < a.f1 or (b.map or 0) < (a.map or 0)
    return ClassProof(a.label, a, b, change, fell)
