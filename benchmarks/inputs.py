"""The graphs and the pair workloads that every benchmark draws on."""

import functools
import os
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

DATA = Path(os.environ.get("GPULP_DATA", Path(__file__).parents[2] / "shared" / "data"))
GRAPHS = (
    "facebook-large",
    "github",
    "loc-gowalla",
    "com-dblp",
    "web-stanford",
    "road-ny",
    "ogbl-ddi",
    "rmat-19",
)
WORKLOADS = ("uniform", "two-hop", "per-source", "edge")
MILLION = 1_000_000


class MissingGraph(Exception):
    """A benchmark needs a data file that is not there."""


def rmat(scale, edge_factor=16, seed=0):
    """Edges of an R-MAT graph with Graph500's probabilities, ids shuffled."""
    rng = np.random.default_rng(seed)
    edges = np.zeros((edge_factor << scale, 2), np.int64)
    for _ in range(scale):
        draw = rng.random(len(edges), np.float32)
        edges <<= 1
        edges[:, 0] |= draw >= 0.76
        edges[:, 1] |= ((draw >= 0.57) & (draw < 0.76)) | (draw >= 0.95)
    return rng.permutation(1 << scale)[edges]


def graph_file(name):
    path = DATA / "graphs" / f"{name}.tsv.gz"
    if not path.exists():
        raise MissingGraph(f"{name}.tsv.gz is not in $GPULP_DATA/graphs")
    return path


@functools.lru_cache(maxsize=2)
def adjacency(name):
    """The symmetric 0/1 matrix of a named graph, built without gpulp."""
    if name.startswith("rmat-"):
        edges = rmat(int(name.removeprefix("rmat-")))
    else:
        edges = pd.read_csv(graph_file(name), sep="\t", header=None).to_numpy()
    n = edges.max() + 1
    u, v = edges[edges[:, 0] != edges[:, 1]].T.astype(np.int32)
    half = sp.coo_array((np.ones(len(u), bool), (u, v)), shape=(n, n)).tocsr()
    return (half + half.T).astype(np.float64)


def pairs(matrix, workload, count=MILLION, seed=1):
    """A (count, 2) array of node ids."""
    rng = np.random.default_rng(seed)
    n, degree = matrix.shape[0], np.diff(matrix.indptr)

    def step(nodes):
        return matrix.indices[matrix.indptr[nodes] + rng.integers(degree[nodes])]

    if workload == "uniform":
        u, v = rng.integers(n, size=(2, count))
    elif workload == "two-hop":
        u = rng.choice(np.flatnonzero(degree), count)
        v = step(step(u))
    elif workload == "per-source":
        u = np.repeat(rng.choice(matrix.indices, -(-count // 1000)), 1000)[:count]
        v = rng.integers(n, size=count)
    else:
        entries = rng.integers(matrix.nnz, size=count)
        u, v = np.searchsorted(matrix.indptr, entries, "right") - 1, matrix.indices[entries]
    return np.column_stack([u, v]).astype(np.int64)
