"""Does more labeling still raise the assistance score? docs/trend.md has the states and the limits.

1. `blocks` cuts the images into blocks of about 50, in step with the versions. Those over 3,000
   images back are merged and sampled, so a million images cost little more than a few thousand.
   Each labeler's strictness is estimated against the others of that time, and taken out.
2. `curves` fits 27 power laws, each under six kinds of slow noise such as clips of similar frames
   make, and averages them by their Bayesian evidence. A curve's time is the number of images when a
   version appeared or, if the score rises under one name, the number so far (`retraining`).
3. `shifts` compares every window of blocks with where the curve stood just before it. After a fall,
   a jump or a cold start, the curve starts afresh.
4. `states` replays the session from its start, and ends each state by a test of its own.
"""

from headstart.analysis.trend.assessment import Forecast, SessionScores, Trend, assess
from headstart.analysis.trend.order import Labeled
from headstart.analysis.trend.states import TrendState

__all__ = ["Forecast", "Labeled", "SessionScores", "Trend", "TrendState", "assess"]
