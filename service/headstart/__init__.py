"""Headstart measures what a model's prelabels save your labelers in Label Studio."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headstart.notebook import AcceptPlan, InputError, Page, Report, accept, page, score

__all__ = ["AcceptPlan", "InputError", "Page", "Report", "accept", "page", "score"]


def __getattr__(name: str) -> Any:
    """On first use, so that the command line starts without NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'headstart' has no attribute {name!r}")
    from headstart import notebook

    return getattr(notebook, name)
