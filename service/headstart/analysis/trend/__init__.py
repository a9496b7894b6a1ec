"""Does more labeling still raise the assistance score? docs/trend.md explains the method."""

from headstart.analysis.trend.assessment import Forecast, SessionScores, Trend, assess
from headstart.analysis.trend.order import Labeled
from headstart.analysis.trend.states import State

__all__ = ["Forecast", "Labeled", "SessionScores", "State", "Trend", "assess"]
