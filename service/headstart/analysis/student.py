"""Student's t, without loading SciPy for one number."""

from typing import TypeVar

from headstart.scoring.arrays import Floats

Freedom = TypeVar("Freedom", float, Floats)


def student(freedom: Freedom) -> Freedom:
    """The 97.5% quantile, by a series that is within 0.001 from 4 degrees of freedom on."""
    return (
        1.959964 + (2.37227 + (2.8225 + (2.5558 + 1.5895 / freedom) / freedom) / freedom) / freedom
    )
