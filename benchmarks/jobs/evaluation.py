"""Exact metrics over all non-edges."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import dsyrk

import gpulp
from benchmarks import inputs, peers
from benchmarks.harness import Row, best, best_or_once, job, process_peak_mib, verify
from benchmarks.papers.published import SFCN_AUC, SFCN_GRAPHS

PROCESS = """
import gpulp
from benchmarks import inputs
gpulp.evaluate(gpulp.split(gpulp.Graph(inputs.adjacency({!r}))), "ra")
"""


def auc_of(links, negatives, zeros=0):
    """From the scores of the test links, those of the negatives, and a count of further zeros."""
    negatives = np.sort(negatives)
    # Scores within a part in 10^10 are ties, which sums taken in another order would break.
    margin = abs(links) * 1e-10
    below, up_to = (
        negatives.searchsorted(links - margin),
        negatives.searchsorted(links + margin, "right"),
    )
    wins = (below + up_to) / 2 + zeros * (1 + np.sign(links)) / 2
    return wins.mean() / (len(negatives) + zeros)


def scipy_auc(train, left, test):
    n, (u, v) = train.shape[0], test.T
    links = sp.csr_array((np.ones(len(u)), (u, v)), train.shape) + train

    def negatives(block):
        rows = left[block] @ train
        rows = rows - rows.multiply(links[block])
        return rows.data[rows.indices > np.repeat(block, np.diff(rows.indptr))]

    scores = np.concatenate(peers.in_blocks(negatives, np.arange(n), 2000))
    zeros = n * (n - 1) // 2 - train.nnz // 2 - len(u) - len(scores)
    return auc_of(left[u].multiply(train[v]).sum(1), scores, zeros)


@job("exact-metrics", each=5, headline="Exact AUC and AP, vs SciPy's A·W·A alone")
def exact_metrics():
    """`auc`, `ap` and `precision@100` of `ra` over all non-edges of a given split (252 million on
    facebook-large, 19 billion on loc-gowalla), preparation included, against SciPy's product
    `A @ W @ A` alone. The peak is that of a whole process; the target for it is 1 GiB."""
    for name in ("facebook-large", "loc-gowalla"):
        made = gpulp.split(gpulp.Graph(inputs.adjacency(name)))
        seconds, table = best(
            lambda made=made: gpulp.evaluate(made, "ra").table, before=made.train.clear_cache
        )
        train = made.train.to_scipy()
        left = peers.weighted(train, peers.weights(train, "ra"))
        theirs, _ = best_or_once(lambda left=left, train=train: (left @ train).nnz)
        verify(table["auc"], scipy_auc(train, left, made.test), rtol=1e-7)
        yield Row(
            name,
            seconds,
            "SciPy's product",
            theirs,
            peak_mib=process_peak_mib(PROCESS.format(name)),
        )


def dense_table(a, test):
    """The AUC of each row of Table 2 by dense formulas, with every shared matrix made once."""
    n, d = len(a), a.sum(1)
    cn, inverse = a @ a.T, 1 / np.maximum(d, 1)
    triangles = (cn * a).sum(1) / 2
    odds = (n * (n - 1) / d.sum() - 1) * (triangles + 1) / (d * (d - 1) / 2 - triangles + 1)
    base = {
        "cn": cn,
        "salton": cn * np.sqrt(np.outer(inverse, inverse)),
        "ra": a * inverse @ a,
        "lp": cn + 0.001 * cn @ a,
        "hpi": cn * np.maximum.outer(inverse, inverse),
        "hdi": cn * np.minimum.outer(inverse, inverse),
        "lhn": cn * np.outer(inverse, inverse),
        "lnb_ra": a * (np.log2(odds) * inverse) @ a,
    }
    is_negative = np.triu(a == 0, 1)
    is_negative[*test.T] = False
    futures, found = {}, []
    for spec in SFCN_AUC:
        scores = base.get(spec)
        if scores is None:
            _, c1, c2 = spec.split(":")
            if c2 not in futures:
                m = a + base[c2]
                np.fill_diagonal(m, 0)
                futures[c2] = dsyrk(1.0, m.T) - cn
            scores = 9 * base[c1] + futures[c2]
        found.append(auc_of(scores[*test.T], scores[is_negative]))
    return found


@job("sfcn-table")
def sfcn_table():
    """The 23 indices of the SFCN paper's Table 2 on one split of each of its graphs, against dense
    NumPy formulas that make every shared matrix once."""
    total = Row("all five", 0.0, "dense NumPy", 0.0, target=5)
    for name in SFCN_GRAPHS:
        made = gpulp.split(gpulp.Graph(inputs.adjacency(name)), keep_connected=True)
        seconds, report = best(
            partial(gpulp.evaluate, made, list(SFCN_AUC), "auc"), before=made.train.clear_cache
        )
        theirs, expected = best(partial(dense_table, made.train.to_scipy().toarray(), made.test))
        verify(report.table["auc"], expected, atol=1e-4)
        total.seconds, total.peer_seconds = total.seconds + seconds, total.peer_seconds + theirs
        yield Row(name, seconds, "dense NumPy", theirs)
    yield total
