"""SFCN and the walk indices at pairs."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh

import gpulp
from benchmarks import inputs, peers
from benchmarks.harness import Row, best, best_or_once, job, peak_mib, process_peak_mib, verify

BUDGET = "256MiB"
LARGE = ("loc-gowalla", "web-stanford")


def cold(graph, pairs, spec, **options):
    """gpulp's time with nothing derived from the graph left in its cache."""
    return best(partial(gpulp.score, graph, pairs, spec), before=graph.clear_cache, **options)


def graphblas_sfcn(a, left, masked):
    import graphblas as gb

    mask = masked.mask()
    m = gb.semiring.plus_first(left @ a).new().select("offdiag").new().ewise_add(a).new()
    total = (m @ m.T).new(mask=mask)
    total(gb.binary.plus) << 8 * gb.semiring.plus_pair(a @ a.T).new(mask=mask)
    return total.wait()


@job("sfcn", headline="SFCN at 1M pairs, vs python-graphblas")
def sfcn():
    """`sfcn:cn:ra` at 1M two-hop pairs, preparation included, against building M = A + S and then
    the masked product."""
    for name, target in (("facebook-large", 5), ("github", 10)):
        matrix = inputs.adjacency(name)
        graph, pairs = gpulp.Graph(matrix), inputs.pairs(matrix, "two-hop")
        left, masked = (
            peers.weighted(matrix, peers.weights(matrix, "ra")),
            peers.Masked(pairs, graph.n_nodes),
        )
        seconds, found = cold(graph, pairs, "sfcn:cn:ra")
        theirs, product = best_or_once(
            partial(graphblas_sfcn, *map(peers.to_graphblas, (matrix, left)), masked)
        )
        verify(found, masked.values(product))
        peak = peak_mib(partial(gpulp.score, graph, pairs, "sfcn:cn:ra"))
        yield Row(name, seconds, "python-graphblas", theirs, peak_mib=peak, target=target)


def scipy_rows(matrix, left, c1, c2, pairs):
    """SFCN from both ends' rows of M, each made once in a batch."""
    d = peers.degrees(matrix)

    def batch(block):
        ends, places = np.unique(block, return_inverse=True)
        m = peers.similarity_rows(matrix, left, c2, ends) + matrix[ends]
        (u, v), (i, j) = block.T, places.reshape(-1, 2).T
        cn = matrix[u].multiply(matrix[v]).sum(1)
        first = cn / {"cn": 1, "lhn": d[u] * d[v], "hdi": np.maximum(d[u], d[v])}[c1]
        return (9 * first + m[i].multiply(m[j]).sum(1) - cn) * (u != v)

    return np.concatenate(peers.in_blocks(batch, pairs, 200))


def against_scipy_rows(specs):
    for name in LARGE:
        matrix = inputs.adjacency(name)
        graph = gpulp.Graph(matrix)
        for workload in ("uniform", "per-source"):
            pairs = inputs.pairs(matrix, workload)
            sample = np.arange(len(pairs)).reshape(1000, 1000)[::10, :40].ravel()
            for spec in specs:
                _, c1, c2 = spec.split(":")
                with gpulp.config_context(memory=BUDGET):
                    seconds, found = cold(graph, pairs, spec)
                left = peers.weighted(matrix, peers.weights(matrix, c2))
                theirs, expected = best_or_once(
                    partial(scipy_rows, matrix, left, c1, c2, pairs[sample])
                )
                verify(found[sample], expected)
                theirs *= len(pairs) / len(sample)
                yield Row(f"`{spec}`, {name}, {workload}", seconds, "SciPy rows", theirs, True)


@job("sfcn-large", each=30, mean=150, headline="SFCN on large graphs, vs SciPy rows")
def sfcn_large():
    """SFCN at 1M pairs where S cannot be stored, with `memory="256MiB"` and preparation included,
    against both ends' rows of M in batches, on 4,000 of the pairs."""
    return against_scipy_rows(["sfcn:cn:ra", "sfcn:lhn:lhn"])


@job("sfcn-large-unfactored", each=12, mean=40)
def sfcn_large_unfactored():
    """The same with a C2 whose normaliser does not factor."""
    return against_scipy_rows(["sfcn:hdi:hdi", "sfcn:cn:jaccard"])


def scipy_chain(matrix, left, diagonal, pairs):
    """`sfcn:cn:ra` for runs of 1,000 pairs with one source, by sparse-times-dense products."""

    def batch(block):
        sources, columns = block[::1000, 0], np.arange(len(block)) // 1000
        near = matrix[sources]
        m = (peers.similarity_rows(matrix, left, "ra", sources) + near).T.toarray(order="C")
        once = matrix @ m
        total = once + left @ once - diagonal * m
        u, v = block.T
        return (total[v, columns] + 8 * matrix[u].multiply(matrix[v]).sum(1)) * (u != v)

    return np.concatenate(peers.in_blocks(batch, pairs, 16_000))


@job("sfcn-chain", each=2.5)
def sfcn_chain():
    """`sfcn:cn:ra` at 1M per-source pairs with `memory="256MiB"`, against SciPy's chain of
    sparse-times-dense products on blocks of 16 sources."""
    for name in LARGE:
        matrix = inputs.adjacency(name)
        graph, pairs = gpulp.Graph(matrix), inputs.pairs(matrix, "per-source")
        left = peers.weighted(matrix, peers.weights(matrix, "ra"))
        with gpulp.config_context(memory=BUDGET):
            seconds, found = cold(graph, pairs, "sfcn:cn:ra")
        theirs, expected = best_or_once(
            partial(scipy_chain, matrix, left, left.sum(1)[:, None], pairs)
        )
        verify(found, expected)
        yield Row(name, seconds, "SciPy chain", theirs)


@job("sfcn-scaling")
def sfcn_scaling():
    """SFCN at uniform pairs with `memory="256MiB"`. "Scratch" rows give the most that one call
    allocates beyond its result. "Process" rows give the peak of a whole process that also loads the
    graph; the target for it is 1 GiB. 10M pairs should take at most 11 times as long as 1M."""
    for name in LARGE:
        matrix = inputs.adjacency(name)
        graph = gpulp.Graph(matrix)
        with gpulp.config_context(memory=BUDGET):
            for millions in (1, 10):
                pairs = inputs.pairs(matrix, "uniform", millions * inputs.MILLION)
                seconds, found = cold(
                    graph, pairs, "sfcn:cn:ra", repeats=3 if millions == 1 else 1, warm_up=False
                )
                peak = (
                    peak_mib(partial(gpulp.score, graph, pairs, "sfcn:cn:ra"))
                    - found.nbytes / 2**20
                )
                yield Row(f"scratch, {name}, {millions}M pairs", seconds, peak_mib=peak)
        seconds, peak = best(
            partial(process_peak_mib, PROCESS.format(name, BUDGET)), repeats=1, warm_up=False
        )
        yield Row(f"process, {name}, `sfcn:cn:ra` and `sfcn:cn:jaccard`", seconds, peak_mib=peak)


PROCESS = """
import gpulp
from benchmarks import inputs
matrix = inputs.adjacency({!r})
graph = gpulp.Graph(matrix)
with gpulp.config_context(memory={!r}):
    for workload in ("uniform", "per-source"):
        gpulp.score(graph, inputs.pairs(matrix, workload), ["sfcn:cn:ra", "sfcn:cn:jaccard"])
"""


def graphblas_walks(a, left, spec, masked):
    import graphblas as gb

    two = gb.semiring.plus_first(left @ a).new()
    if spec == "l3":
        return (two @ left.T).new(mask=masked.mask()).wait()
    return gb.semiring.plus_first(two.ewise_add(a).new() @ a.T).new(mask=masked.mask()).wait()


@job("walks", headline="Local path and L3 at 1M pairs, vs python-graphblas")
def walks():
    """`lp` and `l3` at 1M two-hop pairs, preparation included, against one full and one masked
    product."""
    for name, target in (("facebook-large", 7), ("github", 20)):
        matrix = inputs.adjacency(name)
        graph, pairs = gpulp.Graph(matrix), inputs.pairs(matrix, "two-hop")
        masked, degrees = peers.Masked(pairs, graph.n_nodes), peers.degrees(matrix)
        for spec, weight in (("lp", np.full(len(degrees), 0.001)), ("l3", degrees**-0.5)):
            matrices = map(peers.to_graphblas, (matrix, peers.weighted(matrix, weight)))
            seconds, found = cold(graph, pairs, spec)
            theirs, product = best_or_once(partial(graphblas_walks, *matrices, spec, masked))
            verify(found, masked.values(product))
            yield Row(f"`{spec}`, {name}", seconds, "python-graphblas", theirs, target=target)


def scipy_series(step, scale, pairs, iterations):
    """x = e + step·x on blocks of 32 sources, each with a run of 1,000 pairs."""

    def batch(block):
        own = block[::1000, 0], np.arange(len(block) // 1000)
        x = np.zeros((step.shape[0], len(own[0])))
        for _ in range(iterations):
            x[own] += 1
            x = step @ x
        u, v = block.T
        return x[v, np.arange(len(block)) // 1000] * scale(u, v) * (u != v)

    return np.concatenate(peers.in_blocks(batch, pairs, 32_000))


@job("series", each=3)
def series():
    """`katz` and `rooted_pagerank` at the per-source pairs of facebook-large, preparation included,
    against SciPy iterating on blocks of sources, stopped as soon as it is as accurate as gpulp."""
    matrix = inputs.adjacency("facebook-large")
    graph, pairs, d = gpulp.Graph(matrix), inputs.pairs(matrix, "per-source"), peers.degrees(matrix)
    cases = {
        "katz": (matrix * (0.5 / eigsh(matrix, 1, which="LA")[0][0]), lambda u, v: 1),
        "rooted_pagerank": (
            matrix @ sp.diags_array(0.85 / d),
            lambda u, v: 0.15 * (1 + d[u] / d[v]),
        ),
    }
    for spec, (step, scale) in cases.items():
        seconds, found = cold(graph, pairs, spec)
        peer, sample = partial(scipy_series, sp.csr_array(step), scale), slice(64_000)
        exact, iterations = peer(pairs[sample], 200), 8
        error = abs(found[sample] - exact).max()
        assert error <= 1e-6 * exact.max()
        while abs(peer(pairs[sample], iterations) - exact).max() > error:
            iterations += 1 + iterations // 25
        theirs, expected = best_or_once(partial(peer, pairs, iterations))
        verify(found, expected, atol=1e-6 * expected.max())
        yield Row(f"`{spec}`", seconds, f"SciPy, {iterations} iterations", theirs)
