"""Splits, metrics and reports."""

from gpulp.evaluation.grids import grid
from gpulp.evaluation.report import Report
from gpulp.evaluation.running import evaluate
from gpulp.evaluation.splits import Split, split

__all__ = ["Report", "Split", "evaluate", "grid", "split"]
