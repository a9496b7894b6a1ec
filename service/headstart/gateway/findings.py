"""What a report says about the gateway. A report on a file loads this, so it imports no store."""

from msgspec import Struct

from headstart.analysis.selection import Selection
from headstart.gateway.comparison import ChallengerResult
from headstart.text import Advice, counted, duration, percent, points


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


ONE_NAME_IMAGES = 300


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
