"""The graphs, in the form that each library starts from."""

import tempfile
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

import gpulp
from benchmarks import inputs
from benchmarks.jobs.local import symmetric_csr

# Up to this many nodes, a peer may hold the graph as a dense array.
DENSE_NODES = 4000
PAIRS = {"tiny": 100, "medium": 100_000, "large": 1_000_000}


def grid(n, rng):
    """A square lattice with a tenth of its streets missing."""
    ids = np.arange(n).reshape(round(n**0.5), -1)
    edges = np.vstack([np.column_stack([a[:-1].ravel(), a[1:].ravel()]) for a in (ids, ids.T)])
    return edges[rng.random(len(edges)) < 0.9]


def blocks(n, rng):
    """Four blocks, with half of the pairs linked inside them and a twentieth between them."""
    block = rng.integers(4, size=n)
    return np.argwhere(
        np.triu(rng.random((n, n)) < np.where(block == block[:, None], 0.5, 0.05), 1)
    )


def hubs(n, rng):
    """A random graph of mean degree 4, and four hubs, linked to 1/2, 1/4, 1/8 and 1/16 of it."""
    hub, node = np.nonzero(rng.random((4, n)) < 0.5 ** np.arange(1, 5)[:, None])
    edges = np.vstack([np.column_stack([hub, node]), rng.integers(n, size=(2 * n, 2))])
    return rng.permutation(n)[np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]]), axis=0)]


SHAPES = {
    "grid": (grid, {"tiny": 100, "medium": 4900, "large": 250_000}),
    "blocks": (blocks, {"tiny": 100, "medium": 800, "large": 3000}),
    "hubs": (hubs, {"tiny": 100, "medium": 5000, "large": 200_000}),
}


class Matrices:
    """A symmetric 0/1 matrix, and the peers' own copies of it."""

    def __init__(self, matrix):
        self.matrix, self.n = matrix, matrix.shape[0]
        self.degrees, self.ids = np.diff(matrix.indptr).astype(float), np.arange(self.n)

    @cached_property
    def dense(self):
        return self.matrix.toarray()

    @cached_property
    def single(self):
        """Counts are exact in float32, which BLAS multiplies twice as fast."""
        return self.dense.astype(np.float32)

    @cached_property
    def ends(self):
        return np.column_stack(sp.triu(self.matrix).nonzero())

    @cached_property
    def igraph(self):
        import igraph

        return igraph.Graph(self.n, self.ends)

    @cached_property
    def networkit(self):
        import networkit

        return networkit.GraphFromCoo(tuple(self.ends.T.astype(np.uint64, "C")), self.n)

    @cached_property
    def graphblas(self):
        import graphblas

        return graphblas.io.from_scipy_sparse(self.matrix)


class Case(Matrices):
    """One graph with its labels, which sort as the matrix's rows do."""

    def __init__(self, size, shape, labels):
        make, counts = SHAPES[shape]
        rng = np.random.default_rng(0)
        edges = rng.permutation(make(counts[size], rng))
        self.edge_ids = np.unique(edges, return_inverse=True)[1].reshape(-1, 2)
        super().__init__(symmetric_csr(self.edge_ids).astype(float))
        self.shape, self.size, self.is_text = shape, size, labels == "text"
        self.labels = pd.Index([f"node_{i:06}" for i in self.ids] if self.is_text else self.ids)
        self.edges = self.labelled(self.edge_ids)
        self.graph = gpulp.Graph(self.edges)

    def labelled(self, pairs):
        """What a user holds: an array of integers, or a frame of text."""
        return self.frame(*pairs.T) if self.is_text else pairs

    def frame(self, u, v, **more):
        return pd.DataFrame({"source": self.labels[u], "target": self.labels[v], **more})

    def find(self, labels):
        return self.labels.get_indexer(labels) if self.is_text else np.asarray(labels)

    def find_pairs(self, pairs):
        if not self.is_text:
            return pairs
        return np.column_stack([self.find(pairs.source), self.find(pairs.target)])

    @cached_property
    def mixed_pairs(self):
        """Half uniform and half two hops apart, none of them a node with itself."""
        count = PAIRS[self.size]
        pairs = np.vstack(
            [inputs.pairs(self.matrix, kind, count) for kind in ("uniform", "two-hop")]
        )
        return np.random.default_rng(0).permutation(pairs[pairs[:, 0] != pairs[:, 1]])[:count]

    @cached_property
    def source_pairs(self):
        """The same targets from 32 sources."""
        u = np.random.default_rng(0).choice(self.n, 32)[np.arange(len(self.mixed_pairs)) % 32]
        pairs = np.column_stack([u, self.mixed_pairs[:, 1]])[:100_000]
        return pairs[pairs[:, 0] != pairs[:, 1]]

    @cached_property
    def split(self):
        return gpulp.split(self.graph)

    @cached_property
    def train(self):
        return Matrices(self.split.train.to_scipy())

    @cached_property
    def networkx(self):
        import networkx as nx

        return nx.Graph(self.labels.to_numpy()[self.edge_ids].tolist())

    @cached_property
    def _folder(self):
        return tempfile.TemporaryDirectory()

    def path(self, name):
        return Path(self._folder.name, name)

    def file(self, name, pairs):
        if not self.path(name).exists():
            self.frame(*pairs.T).to_csv(self.path(name), index=False)
        return self.path(name)
