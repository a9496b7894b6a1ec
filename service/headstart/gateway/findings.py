"""Words for the challenger and the blind sample. A report on a file loads this: it has no SQL."""

from msgspec import Struct

from headstart.analysis.selection import Selection
from headstart.gateway.blind_sample import Anchoring, BlindTime, Experiment
from headstart.gateway.challenger_result import ChallengerResult
from headstart.text import Advice, counted, duration, percent, points

ONE_NAME_IMAGES = 300


class Hold(Struct):
    """Prelabels are being withheld. The score is theirs on the latest images, up to 50."""

    prelabel_from: float
    score: float | None
    images: int


def describe_comparison(result: ChallengerResult, project_id: int, unit: str) -> Advice:
    champion, challenger, difference = result.champion, result.challenger, result.difference
    evidence = (
        f"So far the champion has {counted(champion.images, unit)}, and the challenger "
        f"{challenger.images:,}."
    )
    if difference and champion.score is not None and challenger.score is not None:
        evidence = (
            f"The challenger scores {percent(challenger.score)} on "
            f"{counted(challenger.images, unit)}, and the champion {percent(champion.score)} on "
            f"{champion.images:,}: a difference of "
            f"{points(difference.value)} points (95% interval {points(difference.low)} to "
            f"{points(difference.high)})."
        )
    if result.seconds_difference and champion.seconds and challenger.seconds:
        evidence += (
            f" Each {unit} takes {duration(challenger.seconds)} against "
            f"{duration(champion.seconds)}."
        )
    if result.fallbacks:
        evidence += (
            f" On {result.fallbacks:,} more the challenger failed or was late, and the champion "
            "answered."
        )

    remove = f"`headstart connect {project_id} --no-challenger`"
    if result.share is None:
        title = f"The {result.better} was better" if result.better else "Neither was clearly better"
        return Advice(title, evidence, "This comparison has ended.")
    if result.better == "challenger":
        action = f"`headstart promote {project_id}` gives it all tasks."
        return Advice("The challenger is better", evidence, action)
    if result.better == "champion":
        return Advice("The champion is better", evidence, f"End the comparison with {remove}.")
    if result.fallbacks > max(challenger.images, 10):
        action = "Check the challenger and the service's log, or raise --challenger-wait."
        return Advice("The challenger mostly gives no answer", evidence, action)
    if not result.more_tasks:
        action = f"Keep the one that costs less to run: {remove} keeps the champion."
        return Advice("The two are about equal", evidence, action)
    rough = int(float(f"{result.more_tasks:.2g}"))
    action = f"Label {'about' if difference else 'at least'} {counted(rough, 'more task')}."
    return Advice("No winner yet", evidence, action)


def one_name_notices(selection: Selection, project_id: int | None, unit: str) -> list[str]:
    """Says what would help where there is no gateway, and all predictions name one version."""
    versions = selection.scored.images["version"][selection.whole.rows]
    if len(versions) < ONE_NAME_IMAGES or (versions != versions[0]).any():
        return []
    return [
        f"The predictions on all {counted(len(versions), unit)} name one version. If the backend "
        "retrains, its versions cannot be told apart. Have it send a new model_version each time, "
        f"or let the gateway tell them by their answers. {how_to_get_one(project_id)}"
    ]


def how_to_get_one(project_id: int | None) -> str:
    return f"`headstart connect {project_id or 'PROJECT_ID'} --ml-backend URL` puts a gateway in."


def describe_sample(experiment: Experiment, time: BlindTime | None, unit: str) -> str:
    """Says what the sample shows, and what more it needs or why it cannot grow."""
    more = experiment.more_blind_images
    parts = (
        [describe_time(time, unit)] if time else [] if experiment.note else ["Too small so far."]
    )
    if more:
        parts.append(
            f"A firm answer needs {'about' if experiment.time else 'at least'} {more:,} more."
        )
    return " ".join([*parts, experiment.note or ""]).strip()


def describe_time(time: BlindTime, unit: str) -> str:
    sample = counted(time.blind_images, f"blind {unit}")
    return (
        f"Each {unit} takes {duration(time.prelabeled_seconds)} with prelabels and "
        f"{duration(time.blind_seconds)} without, on {sample}. "
        f"The saving is {duration(time.saved_per_image)} (95% interval {duration(time.low)} to "
        f"{duration(time.high)})."
    )


def describe_anchoring(anchoring: Anchoring) -> str:
    text = (
        f"Labelers agree with {percent(anchoring.seen)} of the predictions that they saw, and with "
        f"{percent(anchoring.withheld)} of those withheld."
    )
    if not anchoring.clear:
        return f"{text} That is no clear sign that mistakes are waved through."
    if not (waved := anchoring.waved_through):
        return f"{text} Mistakes are being waved through."
    return (
        f"{text} About {percent(waved.value)} of the model's mistakes are waved through "
        f"(95% interval {percent(waved.low)} to {percent(waved.high)})."
    )


def slowdown_change(time: BlindTime | None, announced: bool, unit: str) -> Advice | None:
    """Gives the alert, if the state changes. It ends only when the whole loss is gone, so that an
    estimate which hovers at the bound cannot make it flap."""
    if time and time.slower and not announced:
        return Advice(
            "The prelabels slow labelers down",
            describe_time(time, unit),
            "Have the backend drop its least confident regions, improve the model, or switch "
            "prelabeling off. The report shows which classes take the most correcting.",
        )
    if time and announced and time.saved_per_image >= 0:
        return Advice("The slowdown has ended", describe_time(time, unit), "Keep prelabeling.")
    return None
