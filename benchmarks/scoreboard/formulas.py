"""The peers' ways to compute each index: by rows, or at pairs."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.linalg import inv
from scipy.sparse.linalg import eigsh, splu

from benchmarks import peers
from benchmarks.scoreboard.cases import DENSE_NODES

OVERLAPS = ("ra", "jaccard", "lnb_ra", "sac:clustering")
SERIES = ("katz", "rooted_pagerank")
SFCN = "sfcn:cn:ra"


def clustering(graph):
    if graph.n <= DENSE_NODES and graph.matrix.nnz > graph.n**2 / 20:
        a, d = graph.single, graph.degrees
        return (a @ a.T * a).sum(1, dtype=float) / np.maximum(d * (d - 1), 1)
    from networkit.centrality import LocalClusteringCoefficient

    return np.array(LocalClusteringCoefficient(graph.networkit, True).run().scores())


def weights(graph, spec):
    """Of the inner nodes of a walk."""
    d, n = np.maximum(graph.degrees, 1), graph.n
    if spec == "lnb_ra":
        closed = np.rint(clustering(graph) * d * (d - 1) / 2)
        odds = (n * (n - 1) / graph.matrix.nnz - 1) * (closed + 1) / (d * (d - 1) / 2 - closed + 1)
        return np.log2(odds) / d
    if spec == "sac:clustering":
        values = clustering(graph)
        return 1.0 * (values >= values.mean() * (1 - 1e-9))
    return d ** {"jaccard": 0, "l3": -0.5}.get(spec, -1.0)


def scaled(rows, values):
    return sp.csr_array((rows.data * values[rows.indices], rows.indices, rows.indptr), rows.shape)


def jaccard(counts, first, second):
    return counts / np.maximum(first + second - counts, 1)


def series(graph, spec):
    """The x and the function f in: score(u, v) = f(u, v) times (1 / x - A)⁻¹[u, v]."""
    d = np.maximum(graph.degrees, 1)
    if spec == "katz":
        beta = 0.5 / eigsh(graph.matrix, 1, which="LA", tol=1e-6, v0=d)[0][0]
        return np.full(graph.n, beta), lambda u, v: 1 / beta
    return 0.85 / d, lambda u, v: 0.15 / 0.85 * (d[u] + d[v])


def dense(graph, spec):
    """The whole matrix. NumPy halves the work of x @ x.T."""
    a, single, d = graph.dense, graph.single, graph.degrees
    if spec == "pa":
        return np.outer(d, d)
    if spec == "jaccard":
        return jaccard(single @ single.T, d[:, None], d)
    if spec in SERIES:
        x, scale = series(graph, spec)
        return inv(np.diag(1 / x) - a, True, False) * scale(graph.ids[:, None], graph.ids)
    if spec == "inverse_distance":
        result, seen, front, hops = a.copy(), (single > 0) | np.eye(graph.n, dtype=bool), single, 1
        while not seen.all() and (new := (front @ single.T > 0) & ~seen).any():
            hops += 1
            result += new / hops
            seen, front = seen | new, new.astype(np.float32)
        return result
    w = weights(graph, spec)
    if spec == "sac:clustering":
        kept = single[:, w > 0]
        return kept @ kept.T
    if spec == "lnb_ra":
        return a * w @ a
    half = a * np.sqrt(w)
    two = half @ half.T
    if spec == SFCN:
        two += a
        np.fill_diagonal(two, 0)
        return two @ two.T + 8 * (single @ single.T)
    return two * w @ a if spec == "l3" else two


def sparse_rows(graph, spec):
    a, w = graph.matrix, weights(graph, spec)
    left = peers.weighted(a, w)
    if spec == "l3":
        return lambda sources: left[sources] @ left @ a
    if spec != SFCN:
        return partial(peers.similarity_rows, a, left, spec)

    diagonal = a @ w

    def rows(sources):
        near = a[sources]
        m = peers.similarity_rows(a, left, "ra", sources) + near
        return (m + 8 * near) @ a + m @ left @ a - scaled(m, diagonal)

    return rows


def chained_rows(graph, spec):
    """By products of the sparse matrix and a dense block."""
    a, w = graph.matrix, weights(graph, spec)
    left = peers.weighted(a, w)
    diagonal = (a @ w)[:, None]

    def rows(sources):
        near = a[sources].T.toarray(order="C")
        two = left @ near
        if spec == "l3":
            return (left @ two).T
        two[sources, np.arange(len(sources))] = 0
        once = a @ (two := two + near)
        return (once + left @ once - diagonal * two + 8 * (a @ near)).T

    return rows


def solved_rows(graph, spec, factorise):
    (x, scale), a = series(graph, spec), graph.matrix
    if factorise:
        system = (sp.diags_array(1 / x) - a).tocsc()
        solve = splu(system, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve
    step = peers.weighted(a, x)

    def rows(sources):
        own, block = (sources, np.arange(len(sources))), np.zeros((graph.n, len(sources)))
        block[own] = 1
        for _ in range(0 if factorise else 22 if spec == "katz" else 90):  # Enough for 1e-6.
            block = step @ block
            block[own] += 1
        return (solve(block).T if factorise else block.T * x) * scale(sources[:, None], graph.ids)

    return rows


def searched_rows(graph, by_igraph):
    def rows(sources):
        if by_igraph:
            hops = np.array(graph.igraph.distances(sources))
        else:
            hops = sp.csgraph.dijkstra(graph.matrix, indices=sources, unweighted=True)
        return 1 / np.maximum(hops, 1)

    return rows


def by_rows(graph, spec, shape):
    """For each peer, a call that prepares a function from sources to rows, and its block size."""
    narrow, d = max(8, min(64, 2**19 // graph.n)), graph.degrees
    ways = {}
    if graph.n <= DENSE_NODES and spec != "pa":
        ways["dense NumPy"] = lambda: dense(graph, spec).__getitem__, 256
    if spec in (*OVERLAPS, "l3", SFCN):
        paths = (graph.matrix @ d).mean() * (1 if spec in OVERLAPS else 50)
        ways["SciPy rows"] = partial(sparse_rows, graph, spec), max(4, int(1e6 / paths))
    if spec in ("l3", SFCN) and shape != "grid":
        ways["SciPy chain"] = partial(chained_rows, graph, spec), narrow
    if spec in SERIES and shape == "grid":
        ways["SciPy's LU"] = partial(solved_rows, graph, spec, True), narrow
    if spec in SERIES:
        ways["SciPy iterating"] = partial(solved_rows, graph, spec, False), narrow
    if spec == "inverse_distance":
        ways["igraph"] = partial(searched_rows, graph, True), narrow
        ways["SciPy searches"] = partial(searched_rows, graph, False), narrow
    if spec == "pa":
        ways["NumPy"] = lambda: lambda sources: d[sources, None] * d, narrow
    return ways


def scipy_pairs(graph, spec):
    a, d, w = graph.matrix, graph.degrees, weights(graph, spec)
    size = max(16, int(1e6 / (a @ d).sum() * a.nnz))

    def batch(pairs):
        u, v = pairs.T
        sums = a[u].multiply(a[v]) @ w
        return jaccard(sums, d[u], d[v]) if spec == "jaccard" else sums

    return lambda pairs: np.concatenate(peers.in_blocks(batch, pairs, size))


def graphblas_pairs(graph, spec):
    """As a sparse matrix: the peer is not charged for putting the scores in order."""
    import graphblas as gb

    a = graph.graphblas
    left = peers.to_graphblas(peers.weighted(graph.matrix, weights(graph, spec)))
    first, second = left, a
    if spec not in OVERLAPS:
        first, second = gb.semiring.plus_first(left @ a).new(), left
    if spec == SFCN:
        first = second = first.select("offdiag").new().ewise_add(a).new()

    def values(pairs):
        masked, (u, v) = peers.Masked(pairs, graph.n), pairs.T
        mask = masked.mask()
        product = (first @ second.T).new(mask=mask)
        if spec == SFCN:
            product(gb.binary.plus) << 8 * gb.semiring.plus_pair(a @ a.T).new(mask=mask)
        product.wait()
        if spec == "jaccard":
            return lambda: jaccard(masked.values(product), graph.degrees[u], graph.degrees[v])
        return lambda: masked.values(product)

    return values


def at_pairs(graph, spec):
    """For each peer, a call that prepares a function from pairs of ids to scores."""
    ways, d = {}, graph.degrees
    if spec == "pa":
        ways["NumPy"] = lambda: lambda pairs: d[pairs[:, 0]] * d[pairs[:, 1]]
    elif graph.n <= DENSE_NODES:
        ways["dense NumPy"] = lambda: partial(lambda m, pairs: m[*pairs.T], dense(graph, spec))
    if spec in OVERLAPS:
        ways["SciPy"] = partial(scipy_pairs, graph, spec)
    if spec in OVERLAPS or (spec in ("l3", SFCN) and d @ d < 1e8):
        ways["python-graphblas"] = partial(graphblas_pairs, graph, spec)
    return ways
