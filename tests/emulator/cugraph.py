"""A stand-in for `pylibcugraph` 26.10, with the habits that a caller must allow for.

Scores are float32 unless the weights are float64. Results come in a shuffled order. An edge list
loses its last isolated vertices. Path counts wrap around in the type of the ids.
"""

import numpy as np
import scipy.sparse

from tests.emulator.arrays import to_device, to_host

# The names of the algorithms that have been run.
calls = []


class ResourceHandle:
    def __init__(self, handle=None):
        pass


class GraphProperties:
    def __init__(self, is_symmetric=False, is_multigraph=False):
        self.is_symmetric, self.is_multigraph = is_symmetric, is_multigraph


class SGGraph:
    def __init__(
        self,
        resource_handle,
        graph_properties,
        src_or_offset_array,
        dst_or_index_array,
        weight_array=None,
        store_transposed=False,
        renumber=False,
        do_expensive_check=False,
        input_array_format="COO",
    ):
        first, second = _read(src_or_offset_array), _read(dst_or_index_array)
        assert first.dtype == second.dtype and first.dtype in (np.int32, np.int64)
        weights = np.ones(len(second), np.float32) if weight_array is None else _read(weight_array)
        if input_array_format == "CSR":
            size, arrays = len(first) - 1, (weights, second, first)
        else:
            size, arrays = max(first.max(), second.max()) + 1, (weights, (first, second))
        self.matrix = scipy.sparse.csr_array(arrays, (size, size))
        self.size, self.id_type, self.score_type = size, first.dtype, weights.dtype
        self.is_simple = graph_properties.is_symmetric and not graph_properties.is_multigraph

    def result(self, algorithm, values, dtype):
        calls.append(algorithm)
        ids = np.random.default_rng(0).permutation(self.size).astype(self.id_type)
        return to_device((ids, values[ids].astype(dtype)))


def _read(array):
    host = to_host(array)
    assert host.flags.c_contiguous, "cuGraph ignores strides"
    return host


def betweenness_centrality(
    resource_handle, graph, k, random_state, normalized, include_endpoints, do_expensive_check
):
    assert not include_endpoints and not isinstance(k, int), "the stand-in lacks these"
    n = graph.size
    sources = np.arange(n) if k is None else _read(k).view(graph.id_type)[: len(k)]
    sums = _dependencies(graph, sources)
    others = np.full(n, float(len(sources)))
    if len(sources) != n - 1:
        others[sources] -= 1
    with np.errstate(all="ignore"):
        values = sums / (others * (n - 2)) if normalized else sums * (n - 1) / (2 * others)
    return graph.result("betweenness", values, graph.score_type)


def _dependencies(graph, sources):
    links = graph.matrix.astype(bool).astype(graph.id_type)
    levels = np.full((graph.size, len(sources)), -1)
    levels[sources, np.arange(len(sources))] = 0
    paths, level = (levels == 0).astype(graph.id_type), 0
    while (new := (links @ (levels == level) > 0) & (levels < 0)).any():
        paths[new] = (links @ (paths * (levels == level)))[new]
        level += 1
        levels[new] = level
    shares = np.zeros(levels.shape)
    with np.errstate(all="ignore"):
        for inner in range(level - 1, 0, -1):
            onward = links @ np.where(levels == inner + 1, (1 + shares) / paths, 0)
            shares = np.where(levels == inner, paths * onward, shares)
    return shares.sum(axis=1)


def eigenvector_centrality(resource_handle, graph, epsilon, max_iterations, do_expensive_check):
    vector = np.full(graph.size, 1 / graph.size, graph.score_type)
    for _ in range(max_iterations):
        earlier, vector = vector, graph.matrix @ vector + vector
        vector /= np.linalg.norm(vector)
        if abs(vector - earlier).sum() < graph.size * epsilon:
            return graph.result("eigenvector", vector, graph.score_type)
    raise RuntimeError("non-success value returned from cugraph_eigenvector_centrality")


def pagerank(
    resource_handle,
    graph,
    precomputed_vertex_out_weight_vertices,
    precomputed_vertex_out_weight_sums,
    initial_guess_vertices,
    initial_guess_values,
    alpha,
    epsilon,
    max_iterations,
    do_expensive_check,
    fail_on_nonconvergence=True,
):
    degrees, ranks = graph.matrix.sum(axis=1), np.full(graph.size, 1 / graph.size)
    for _ in range(max_iterations):
        earlier, ranks = ranks, alpha * (graph.matrix @ (ranks / np.maximum(degrees, 1)))
        ranks += (1 - ranks.sum()) / graph.size
        if converged := abs(ranks - earlier).sum() < epsilon:
            break
    assert converged or not fail_on_nonconvergence
    result = graph.result("pagerank", ranks, graph.score_type)
    return result if fail_on_nonconvergence else (*result, converged)


def core_number(resource_handle, graph, degree_type, do_expensive_check):
    import networkx as nx

    assert graph.is_simple and degree_type in ("incoming", "outgoing", "bidirectional")
    cores = nx.core_number(nx.from_scipy_sparse_array(graph.matrix))
    return graph.result("core", np.array([cores[v] for v in range(graph.size)]), graph.id_type)


def triangle_count(resource_handle, graph, start_list, do_expensive_check):
    assert graph.is_simple and start_list is None
    closed = (graph.matrix @ graph.matrix * graph.matrix).sum(axis=1)
    return graph.result("triangles", closed / 2, graph.id_type)
