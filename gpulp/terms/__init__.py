"""The few things that indices are made of, and how each is computed within the budget."""

from gpulp.terms.base import Ends, Term
from gpulp.terms.future import Future
from gpulp.terms.overlap import Overlap
from gpulp.terms.plan import Plan
from gpulp.terms.walk import Walk

__all__ = ["Ends", "Future", "Overlap", "Plan", "Term", "Walk"]
