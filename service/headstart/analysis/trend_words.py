"""A trend in plain words, for reports and alerts alike."""

from headstart.analysis.trend import Trend
from headstart.text import Advice, counted, percent


def describe_trend(trend: Trend, unit: str) -> Advice:
    """`unit` is what one annotation is called: an image or a task."""
    level = f"The score is {percent(trend.level or 0)} on the last {trend.level_images:,} {unit}s."
    if trend.state == "regressed":
        return Advice(
            "The score has fallen",
            f"{level} Before, it was {percent(trend.earlier_level or 0)}.",
            "Look at what changed: the model version, the data or the labeling rules. "
            "If it was the model, go back to the earlier version.",
        )
    if trend.state == "stalled":
        return Advice(
            "The model is not learning",
            f"{level} It is near zero {counted(trend.images, unit)} into the session.",
            "Check that training runs, and that the backend's class names and coordinates fit "
            "the labeling config. Until then, labelers may be quicker without prelabels.",
        )
    if trend.not_retraining:
        return Advice(
            "The model is not retraining",
            f"{level} The model version has not changed for {trend.images_on_version:,} {unit}s.",
            "Retrain on the new labels, or have the backend name each new version. Until then, "
            "the score cannot show whether more labeling helps.",
        )
    if trend.state == "too_early":
        return Advice(
            "Too early to tell",
            f"This training session has {counted(trend.images, 'compared ' + unit)}.",
            f"Keep labeling. A trend takes a few hundred {unit}s.",
        )
    forecast = trend.forecast
    if forecast and forecast.high < 0.001:
        level += f" The next {forecast.images:,} should add less than 0.1 points."
    elif forecast:
        level += (
            f" The next {forecast.images:,} should add {forecast.gain * 100:.1f} points "
            f"(90% interval: {forecast.low * 100:.1f} to {forecast.high * 100:.1f})."
        )
    if trend.state == "plateau":
        return Advice(
            "The score has leveled off",
            level,
            f"More {unit}s like these will not improve the prelabels much. Stop labeling for "
            "training, or change something: the model, the weakest classes or the data.",
        )
    return Advice("More labeling may still help", level, "Keep labeling and retraining.")
