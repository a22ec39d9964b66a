"""The calls that put indices to work on a graph."""

from gpulp.scoring.pairs import score

__all__ = ["score"]
