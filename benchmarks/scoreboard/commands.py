"""Contests for the command line, from the start of a process to its end.

A peer's time is a sum: a process that reads the files with pandas and builds a SciPy matrix, the
best peer of the library call, and writing the table with pandas.
"""

import io
from dataclasses import replace
from functools import cache

import pandas as pd

import gpulp
from benchmarks.harness import verify
from benchmarks.jobs.files import python
from benchmarks.scoreboard import graphs, indices
from benchmarks.scoreboard.timing import Contest, Peer

# A process varies by more than these contests are won by.
RUNS = 7
LOADING = """
import sys
import numpy as np, pandas as pd, scipy.sparse as sp
edges, *pairs = (pd.read_csv(path, engine="pyarrow") for path in sys.argv[1:])
codes, labels = pd.factorize(pd.concat([edges.source, edges.target]))
n, (u, v) = len(labels), codes.astype(np.int32).reshape(2, -1)
half = sp.coo_array((np.ones(len(u), bool), (u, v)), shape=(n, n)).tocsr()
half + half.T
"""


def command(name, case, spec=None):
    if name == "indices":
        rival = Peer("importing NumPy", python("-c", "import numpy"), lambda *_: None)
        return Contest(python("-m", "gpulp", name), [rival])
    files, options = [case.file("edges.csv", case.edge_ids)], ["-i", spec]
    if name == "score":
        files.append(case.file("pairs.csv", case.mixed_pairs))
    elif name == "explain":
        options += case.labels[indices.near_pair(case)].tolist()
    elif name == "evaluate":
        options += ["-m", "auc", "--repeats", 1]
    elif name == "info":
        options = []
    if name == "info":
        inner, column = graphs.centrality(case, "clustering"), None
    else:
        inner = getattr(indices, "top_k" if name == "top" else name)(case, spec)
        column = {"score": spec, "explain": "contribution", "evaluate": "auc"}.get(name, "score")
    run, expected = python("-m", "gpulp", name, *files, *options), cache(inner.ours)
    table = cache(lambda: pd.read_csv(io.BytesIO(outputs[-1])))
    outputs = []

    def ours():
        outputs[:] = [run().stdout]
        return outputs

    def check(peer, _, result, items):
        found = expected()
        peer.check(found, result, items)
        found = found.table if isinstance(found, gpulp.Report) else found
        if column:
            verify(table()[column], found[column] if found.ndim == 2 else found)
        else:
            verify(table().set_index("statistic")["value"]["clustering"], found.mean())

    def write():
        return table().to_csv(io.BytesIO(), index=False) if outputs else None

    rivals = [
        replace(peer, name=f"pandas, {peer.name}", check=lambda *given, p=peer: check(p, *given))
        for peer in inner.peers
    ]
    return Contest(ours, rivals, overheads=[python("-c", LOADING, *files), write], least_runs=RUNS)
