"""`prelabel_from`: withholds all prelabels until they reach a score against hand-made labels."""

from headstart.alerts.alert import AlertType, News, announce, announced
from headstart.analysis.outcomes import tally
from headstart.analysis.outlook import Current
from headstart.analysis.points import summarize
from headstart.core.service import Service
from headstart.gateway.findings import Hold
from headstart.gateway.rules import REACHED, is_on_hold
from headstart.scoring.matching import grade
from headstart.scoring.thresholds import TOLERANCE, Thresholds
from headstart.store import gateway, gateway_images
from headstart.text import Advice, counted, percent

FEWEST_IMAGES, LATEST_IMAGES = 30, 50


def hold_of(
    service: Service, project_id: int, prelabel_from: float | None, thresholds: Thresholds
) -> Hold | None:
    with service.database.read() as connection:
        if not (prelabel_from and gateway.get(connection, project_id)):
            return None
        if not is_on_hold(connection, project_id, prelabel_from):
            return None
        images, overlaps = gateway_images.latest_on_hold(connection, project_id, LATEST_IMAGES)
    outcomes = grade(overlaps, thresholds)
    score = summarize(tally(outcomes["image"], outcomes["outcome"], images)).score
    return Hold(prelabel_from, score, images)


def describe_hold(hold: Hold, unit: str) -> str:
    text = f"The gateway withholds all prelabels until they score {percent(hold.prelabel_from)}."
    if hold.score is not None:
        text += (
            f" Against the last {counted(hold.images, unit)} labeled by hand, they score "
            f"{percent(hold.score)}."
        )
    if hold.images < FEWEST_IMAGES:
        text += f" Judging them takes {FEWEST_IMAGES} {unit}s."
    return text


def review_hold(
    service: Service,
    project_id: int,
    prelabel_from: float | None,
    thresholds: Thresholds,
    current: Current | None,
    unit: str,
) -> None:
    """Ends the hold, with an alert, once the prelabels have reached their score."""
    if not prelabel_from and announced(service, project_id).get(REACHED):
        announce(service, project_id, None, {REACHED: 0})  # so that it can be set anew
    if not (hold := hold_of(service, project_id, prelabel_from, thresholds)):
        return
    # A model whose prelabels were already good enough is not held up.
    judged = hold if hold.images >= FEWEST_IMAGES or not current else current
    score = judged.score
    if judged.images < FEWEST_IMAGES or score is None or score < hold.prelabel_from - TOLERANCE:
        return
    words = Advice(
        "Labelers now get prelabels",
        f"They score {percent(score)} on the last {counted(judged.images, unit)}, and "
        f"prelabel_from is {percent(hold.prelabel_from)}.",
        "Tell the labelers that tasks now open with regions to check.",
    )
    news = News(AlertType.PRELABELS_SHOWN, words)
    announce(service, project_id, news, {REACHED: hold.prelabel_from})
