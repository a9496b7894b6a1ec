"""The Next tab in plain words, for the terminal and the page alike."""

from headstart.analysis.stream import Period
from headstart.store.next_records import Filled
from headstart.text import counted


def describe_fill(filled: Filled) -> list[str]:
    parts = {
        "to audit": sum(len(tab.audit) for tab in filled.tabs),
        "least confident": sum(len(tab.least_confident) for tab in filled.tabs),
        "at random": sum(len(tab.random) for tab in filled.tabs),
    }
    if not any(parts.values()):
        return ["No open task is left."]
    mix = ", ".join(f"{count:,} {name}" for name, count in parts.items() if count)
    lines = [f"{sum(parts.values()):,} of {counted(filled.open_tasks, 'open task')}: {mix}."]
    sources = {"stored predictions": filled.stored, "asking the backend": filled.asked}
    if known := " and ".join(f"{count:,} from {name}" for name, count in sources.items() if count):
        lines.append(f"Confidences: {known}.")
    elif parts["at random"]:
        lines.append(
            "No open task outside the random stream has a confidence, so none is chosen by it. "
            "Give predictions or their regions a `score`."
        )
    return lines


def describe_sample(periods: list[Period], is_on: bool) -> str:
    """Says what the trend rests on from now on."""
    if not periods or periods[-1].until:
        return "The trend and the current model use every task that is labeled from now on."
    if is_on:
        return "The trend and the current model now use the random stream alone."
    return (
        "The trend and the current model keep to the random stream, since the other open tasks "
        "have lost their hardest."
    )
