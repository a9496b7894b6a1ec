from headstart.analysis.clean_score import CleanScore
from headstart.analysis.selection import Selection
from headstart.pipeline.service import Service


def clean_score(service: Service, project_id: int, selection: Selection) -> CleanScore | None:
    return None


def clean_revision(service: Service, project_id: int) -> object:
    return None
