"""The command line, from the start of the process to its end."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from benchmarks import inputs
from benchmarks.harness import ROOT, Row, best, job, verify

NETWORKX = """
import csv, sys
import networkx as nx
edges, pairs, out, kind = sys.argv[1:]
label = int if kind == "integer" else str
with open(edges) as lines:
    next(lines)
    graph = nx.parse_edgelist(lines, delimiter=",", nodetype=label, data=False)
with open(pairs) as lines:
    next(lines)
    rows = [(label(u), label(v)) for u, v in csv.reader(lines)]
with open(out, "w", newline="") as file:
    writer = csv.writer(file)
    writer.writerow(["source", "target", "aa"])
    writer.writerows(nx.adamic_adar_index(graph, rows))
"""

PANDAS_AND_SCIPY = """
import sys
import numpy as np, pandas as pd, scipy.sparse as sp
edges, pairs = (pd.read_csv(path, engine="pyarrow") for path in sys.argv[1:3])
codes, labels = pd.factorize(pd.concat([edges.source, edges.target]))
n, (u, v) = len(labels), codes.astype(np.int32).reshape(2, -1)
half = sp.coo_array((np.ones(len(u), bool), (u, v)), shape=(n, n)).tocsr()
matrix = half + half.T
weights = 1 / np.log(np.maximum(np.diff(matrix.indptr), 2))
u, v = labels.get_indexer(pairs.source), labels.get_indexer(pairs.target)
pairs["aa"] = matrix[u].multiply(matrix[v]) @ weights
pairs.to_csv(sys.argv[3], index=False)
"""

IMPORTS = "import numba, pandas, scipy.sparse"


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, command, check=True, cwd=ROOT, capture_output=True)


def write_inputs(folder, kind):
    """com-dblp with shuffled rows, and 1M two-hop pairs of distinct nodes."""
    matrix, rng = inputs.adjacency("com-dblp"), np.random.default_rng(0)
    edges = rng.permutation(np.column_stack(sp.triu(matrix).nonzero()))
    pairs = inputs.pairs(matrix, "two-hop", 2 * inputs.MILLION)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]][: inputs.MILLION]
    labels = np.arange(matrix.shape[0])
    if kind == "text":
        labels = np.array([f"author_{number}" for number in rng.permutation(labels)], object)
    paths = folder / "edges.csv", folder / "pairs.csv"
    for path, rows in zip(paths, (edges, pairs), strict=True):
        pd.DataFrame(labels[rows], columns=["source", "target"]).to_csv(path, index=False)
    return paths


def file_to_file(peer, script, targets):
    for kind, target in targets.items():
        with tempfile.TemporaryDirectory() as folder:
            files = write_inputs(Path(folder), kind)
            ours, theirs = Path(folder, "ours.csv"), Path(folder, "theirs.csv")
            seconds, _ = best(python("-m", "gpulp", "score", *files, "-i", "aa", "-o", ours))
            peer_seconds, _ = best(python("-c", script, *files, theirs, kind), warm_up=False)
            found, expected = pd.read_csv(ours), pd.read_csv(theirs)
        verify(found.pop("aa"), expected.pop("aa"))
        assert found.equals(expected)
        yield Row(f"{kind} labels", seconds, peer, peer_seconds, target=target)


@job("files-networkx", headline="CSV to CSV, 1M pairs, vs a NetworkX script")
def files_networkx():
    """`gpulp score -i aa` on com-dblp and 1M two-hop pairs, from CSV files to a CSV file, against
    the plain NetworkX script. Each time is a whole process, with its imports."""
    yield from file_to_file("NetworkX", NETWORKX, {"integer": 10, "text": 10})


@job("files-pandas")
def files_pandas():
    """The same against a script that reads with pandas (by its PyArrow engine), multiplies sparse
    rows with SciPy, and writes with pandas."""
    yield from file_to_file("pandas and SciPy", PANDAS_AND_SCIPY, {"integer": 1.5, "text": 2.5})


@job("start-up")
def start_up():
    """`gpulp --help`, and ten pairs of Les Misérables with the kernels cached, against a process
    that only imports Numba, pandas and `scipy.sparse`."""
    imports, _ = best(python("-c", IMPORTS), repeats=7)
    small = ["score", "examples/les-miserables.csv", "examples/pairs.csv", "-i", "aa"]
    for case, arguments, target in (
        ("--help", ["--help"], 4),
        ("a small job", small, 1 / 1.5),
        ("with SAC and SFCN too", [*small, "-i", "sac:clustering", "-i", "sfcn:cn:ra"], 1 / 1.5),
    ):
        seconds, _ = best(python("-m", "gpulp", *arguments), repeats=7)
        yield Row(case, seconds, "the imports", imports, target=target)
