"""The report's part on the challenger, in figures and in words, and its alert."""

from headstart.alerts.alert import AlertType, News, announce, announced
from headstart.analysis.selection import Selection
from headstart.core.backend import route_of
from headstart.core.projects import settings_of
from headstart.core.service import Service
from headstart.gateway.comparison import ChallengerResult, Examples, compare_challenger
from headstart.gateway.handled import read_handled
from headstart.store import gateway_images
from headstart.text import Advice, counted, duration, percent, points

ANNOUNCED = "challenger"  # the subject under which the last alert is remembered


def comparison_of(
    service: Service, project_id: int, selection: Selection, examples: Examples | None = None
) -> ChallengerResult | None:
    """Compares the arms of the project's challenger, or else of the last one that it had."""
    route = route_of(service, project_id)
    running = route.challenger if route else None
    with service.database.read() as connection:
        id_ = running.id if running else gateway_images.latest_challenger(connection, project_id)
    if not id_:
        return None
    handled = read_handled(service.database, project_id)
    min_gain = settings_of(service.project(project_id)).min_gain
    share = running.share if running else None
    return compare_challenger(
        handled[handled["challenger"] == id_], selection, share, min_gain, examples
    )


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


def review_comparison(service: Service, project_id: int, selection: Selection, unit: str) -> None:
    """Raises an alert when one arm has become the better, once for each challenger and winner."""
    route = route_of(service, project_id)
    if not (route and route.challenger):
        return
    result = comparison_of(service, project_id, selection)
    if not (result and result.better):
        return
    state = [route.challenger.id, result.better]
    if announced(service, project_id).get(ANNOUNCED) != state:
        news = News(
            AlertType(f"{result.better}_better"), describe_comparison(result, project_id, unit)
        )
        announce(service, project_id, news, {ANNOUNCED: state})
