"""Every index as a dense formula, sharing no code with gpulp."""

import networkx as nx
import numpy as np

LOCAL = [
    *("cn", "jaccard", "salton", "sorensen", "hpi", "hdi", "lhn", "pa", "total_neighbors"),
    *("aa", "ra", "lnb_cn", "lnb_aa", "lnb_ra"),
]
# The indices that the SFCN paper pairs up.
PAPER = ["cn", "salton", "ra", "hpi", "hdi", "lhn", "lnb_ra", "lp"]

CENTRALITIES = {"degree": nx.degree_centrality, "clustering": nx.clustering}


def assert_close(found, expected):
    """Within the promised tolerance, and exactly 0 where the formula is."""
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)
    assert not np.asarray(found)[expected == 0].any()


def over(numerator, denominator):
    numerator, denominator = np.broadcast_arrays(numerator, denominator)
    return np.divide(numerator, denominator, np.zeros(numerator.shape), where=denominator != 0)


def scores(graph, spec):
    """The (n, n) matrix of a spec without keywords, with a zero diagonal."""
    return _parse(graph, spec.split(":"))


def adjacency(graph):
    return nx.to_numpy_array(graph, nodelist=range(len(graph)), weight=None)


def centrality(graph, name):
    values = CENTRALITIES[name](graph)
    return np.array([values[node] for node in range(len(graph))], float)


def future(a, s):
    return _off_diagonal(a @ s + s @ a + s @ s)


def katz(a, beta):
    return _off_diagonal(np.linalg.inv(np.eye(len(a)) - beta * a))


def rooted_pagerank(a, damping):
    ranks = (1 - damping) * np.linalg.inv(np.eye(len(a)) - damping * over(a, a.sum(1)[:, None]))
    return _off_diagonal(ranks + ranks.T)


def rounded(scores):
    """To 32 significant bits."""
    fractions, exponents = np.frexp(scores)
    return np.ldexp(np.rint(fractions * 2.0**32), exponents - 32)


def _off_diagonal(matrix):
    return matrix * (1 - np.eye(len(matrix)))


def _parse(graph, parts):
    name, a = parts.pop(0), adjacency(graph)
    if name == "sfcn":
        return 9 * _parse(graph, parts) + future(a, _parse(graph, parts))
    if name == "sac":
        values = centrality(graph, parts.pop(0))
        return _off_diagonal(a * (values >= values.mean() * (1 - 1e-9)) @ a)
    return _off_diagonal(_plain(a, name))


def _plain(a, name):
    d, cn = a.sum(1), a @ a
    du, dv = d[:, None], d[None, :]
    inverse_log = over(1, np.log(np.maximum(d, 1)))
    formulas = {
        "cn": lambda: cn,
        "jaccard": lambda: over(cn, du + dv - cn),
        "salton": lambda: over(cn, np.sqrt(du * dv)),
        "sorensen": lambda: over(2 * cn, du + dv),
        "hpi": lambda: over(cn, np.minimum(du, dv)),
        "hdi": lambda: over(cn, np.maximum(du, dv)),
        "lhn": lambda: over(cn, du * dv),
        "pa": lambda: du * dv,
        "total_neighbors": lambda: du + dv - cn,
        "aa": lambda: a * inverse_log @ a,
        "ra": lambda: a * over(1, d) @ a,
        "lnb_cn": lambda: a * _evidence(a) @ a,
        "lnb_aa": lambda: a * (_evidence(a) * inverse_log) @ a,
        "lnb_ra": lambda: a * over(_evidence(a), d) @ a,
        "lp": lambda: cn + 0.001 * cn @ a,
        "l3": lambda: a * over(1, np.sqrt(d)) @ a * over(1, np.sqrt(d)) @ a,
        "katz": lambda: katz(a, 0.5 / (np.linalg.eigvalsh(a)[-1] or 1)),
        "rooted_pagerank": lambda: rooted_pagerank(a, 0.85),
    }
    return formulas[name]()


def _evidence(a):
    n, m, d = len(a), a.sum() / 2, a.sum(1)
    if m in (0, n * (n - 1) / 2):
        return np.zeros(n)
    triangles = ((a @ a) * a).sum(1) / 2
    eta = n * (n - 1) / (2 * m) - 1
    return np.log2(eta) + np.log2((triangles + 1) / (d * (d - 1) / 2 - triangles + 1))
