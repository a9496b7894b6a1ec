"""Does more labeling still raise the assistance score? docs/trend.md explains the method."""

from headstart.analysis.trend.assessment import Forecast, Trend, assess
from headstart.analysis.trend.intervals import score_intervals
from headstart.analysis.trend.states import State

__all__ = ["Forecast", "State", "Trend", "assess", "score_intervals"]
