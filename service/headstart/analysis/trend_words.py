"""A trend in plain words, for reports and alerts alike."""

from headstart.analysis.trend import Forecast, Trend
from headstart.text import Advice, counted, percent

_DISORDER = {
    "hardest_first": "The least confident {unit}s are labeled first, so the score is lower than "
    "the model's on the rest, and need not rise as it learns.",
    "easiest_first": "The most confident {unit}s are labeled first, so the score is higher than "
    "the model's on the rest, and need not rise as it learns.",
    "changing_classes": "The classes do not come evenly mixed, as when files are sorted by class. "
    "The score follows that order, and not what the model has learned.",
}


def describe_trend(trend: Trend, unit: str) -> Advice:
    """Gives the advice for a trend. `unit` is what one annotation is called: an image or a task."""
    level = f"The score is now {percent(trend.level or 0)}."
    if trend.state == "regressed":
        return Advice(
            "The score has fallen",
            f"{level} Before, it stood at {percent(trend.earlier_level or 0)}.",
            "Look at what changed: the model version, the data or the labeling rules. "
            "If it was the model, go back to the earlier version.",
        )
    if trend.state == "stalled":
        return Advice(
            "The model is not learning",
            f"{level} That is near zero, {counted(trend.images, unit)} into the session.",
            "Check that training runs, and that the backend's class names and coordinates fit "
            "the labeling config. Until then, labelers may be quicker without prelabels.",
        )
    if trend.reason:
        return Advice(
            "This order hides the trend",
            _DISORDER[trend.reason].format(unit=unit),
            f"For an answer, label {unit}s in random order (in Label Studio: Settings > General > "
            "Task Sampling) or with `headstart next`, which keeps a random stream. Or follow the "
            "model's versions on an eval set.",
        )
    if trend.state == "fixed_model":
        return Advice(
            "The model is not retraining",
            f"{level} The version has not changed for {counted(trend.images_on_version, unit)}, "
            "and the score shows no sign of learning.",
            "More labeling will not raise the score of a fixed model. To learn whether more "
            "labels help, retrain on them and give each new version a name.",
        )
    if trend.state == "too_early":
        return Advice(
            "Too early to tell",
            f"This training session has {counted(trend.images, 'compared ' + unit)}.",
            f"Keep labeling. A trend takes a few hundred {unit}s in random order.",
        )
    if trend.forecast:
        level += f" The next {counted(trend.forecast.images, unit)} {_adds(trend.forecast)}."
    if trend.doubling:
        level += f" Twice the labels ({trend.doubling.images:,} more) {_adds(trend.doubling)}."
    if trend.state == "plateau":
        return Advice(
            "The score has leveled off",
            level,
            f"More {unit}s like these will not improve the prelabels much. Stop labeling for "
            "training, or change something: the model, the weakest classes or the data.",
        )
    return Advice("More labeling may still help", level, "Keep labeling and retraining.")


def _adds(forecast: Forecast) -> str:
    if forecast.high < 0.001:
        return "should add less than 0.1 points"
    return (
        f"should add {forecast.gain * 100:.1f} points "
        f"(90% interval: {forecast.low * 100:.1f} to {forecast.high * 100:.1f})"
    )
