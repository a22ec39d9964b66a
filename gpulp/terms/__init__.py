"""The few things that indices are made of, and how each is computed within the budget."""

from gpulp.terms.base import Term
from gpulp.terms.distance import Distance
from gpulp.terms.ends import Ends
from gpulp.terms.future import Future
from gpulp.terms.overlap import Overlap
from gpulp.terms.plan import Plan
from gpulp.terms.series import Series
from gpulp.terms.walk import Walk

__all__ = ["Distance", "Ends", "Future", "Overlap", "Plan", "Series", "Term", "Walk"]
