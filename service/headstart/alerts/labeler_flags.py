"""Raises one alert for each labeler who is flagged for submitting untouched."""

from headstart.alerts.alert import AlertType, News, announce, announced
from headstart.analysis.untouched import LabelerFlag, describe_flag
from headstart.core.service import Service

_SUBJECT = "untouched "


def review_flags(service: Service, project_id: int, flags: list[LabelerFlag], unit: str) -> None:
    """Announces the new flags. A flag that comes and goes is announced only the first time."""
    known = announced(service, project_id, _SUBJECT) if flags else {}
    for flag in flags:
        if str(flag.labeler) not in known:
            news = News(AlertType.UNTOUCHED, describe_flag(flag, unit, project_id))
            announce(service, project_id, news, {f"{_SUBJECT}{flag.labeler}": True})
