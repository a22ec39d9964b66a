"""Several terms prepared together, so that they share their passes over the graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulp.backends import Array, Backend
from gpulp.errors import InputError
from gpulp.terms.base import Term
from gpulp.terms.ends import Ends
from gpulp.terms.overlap import Overlap


def distinct_leaves(terms: Sequence[Term]) -> list[Term]:
    return list(dict.fromkeys(leaf for term in terms for leaf in term.leaves()))


def bytes_per_node(terms: Sequence[Term]) -> int:
    return sum(leaf.bytes_per_node for leaf in distinct_leaves(terms))


class Plan:
    """Computes bound terms at pairs, a column each."""

    def __init__(self, backend: Backend, terms: Sequence[Term]) -> None:
        self._backend, self._terms = backend, terms
        leaves = distinct_leaves(terms)
        self.nbytes = backend.n_nodes * bytes_per_node(terms)
        # The fused pass writes straight into the result: a term that is one overlap is then done,
        # and any other term's column holds one of the overlaps that it is still to be made from.
        inner = [leaf for leaf in leaves if isinstance(leaf, Overlap) and leaf not in terms]
        self._columns = [
            term if isinstance(term, Overlap) else inner.pop() if inner else None for term in terms
        ] + inner
        overlaps = [column for column in self._columns if column]
        self._fused = None
        if overlaps:
            self._fused = backend.overlaps([(c or overlaps[0]).similarity for c in self._columns])
        self._unfinished = [k for k, term in enumerate(terms) if not isinstance(term, Overlap)]
        self._prepared = {
            leaf: leaf.at_pairs(backend) for leaf in leaves if not isinstance(leaf, Overlap)
        }
        self.nbytes += sum(getattr(at, "nbytes", 0) for at in self._prepared.values())
        self.bytes_per_pair = 48 + 16 * len(self._columns) + 8 * len(self._prepared)

    def __call__(self, u: Array, v: Array) -> Array:
        xp = self._backend.xp
        out = self._fused(u, v) if self._fused else xp.empty((len(u), len(self._terms)))
        if not self._unfinished:
            return out
        with np.errstate(all="ignore"):
            self._finish(u, v, out)
        return xp.ascontiguousarray(out[:, : len(self._terms)])

    def _finish(self, u: Array, v: Array, out: Array) -> None:
        """Fill the columns of the terms that are more than one overlap."""
        xp, device = self._backend.xp, self._backend.device
        # Node values are cheap and local, so they are computed block by block, in the cache.
        whole = {
            leaf: at(u, v) for leaf, at in self._prepared.items() if not isinstance(leaf, Ends)
        }
        whole |= {column: out[:, k] for k, column in enumerate(self._columns) if column}

        def finish(block: slice) -> None:
            def value_of(leaf: Term) -> Array:
                return (
                    whole[leaf][block]
                    if leaf in whole
                    else self._prepared[leaf](u[block], v[block])
                )

            columns = [self._terms[k].combine(xp, value_of) for k in self._unfinished]
            distinct = u[block] != v[block]
            columns = [xp.where(distinct, column, 0.0) for column in columns]
            for k, column in zip(self._unfinished, columns, strict=True):
                out[block, k] = checked_finite(xp, column)

        device.map(finish, device.blocks(len(u)))


def checked_finite(xp: Any, scores: Array) -> Array:
    if not bool(xp.isfinite(scores).all()):
        raise InputError("a score is too large for float64; scale the index's parameters down")
    return scores
