"""A graph as SciPy and NetworkX hold one."""

from typing import Any

import numpy as np

from gpulp.backends import Backend
from gpulp.graph.contents import Contents
from gpulp.graph.sides import SIDES


def to_scipy(contents: Contents) -> Any:
    import scipy.sparse

    labels, links = contents.labels, contents.links
    download, n_nodes = labels.device.download, len(labels.ids)
    indptr, indices = map(download, links.outgoing)
    data = np.ones(len(indices)) if links.weights is None else download(links.weights)
    with labels.device.activate():
        positions = download(labels.positions)
    by_rank = scipy.sparse.csr_array((data, positions[indices], indptr), (n_nodes, n_nodes))
    return by_rank[download(labels.ids)].sorted_indices()


def to_networkx(contents: Contents, backend: Backend) -> Any:
    import networkx

    labels = contents.labels
    graph = networkx.DiGraph() if backend.is_directed else networkx.Graph()
    for node in labels.at(slice(None)).tolist():
        graph.add_node(node, **{"bipartite": SIDES.index(node[0])} if backend.is_bipartite else {})
    with labels.device.activate():
        u, v = (labels.of(end).tolist() for end in backend.edges())
        weights = backend.edge_weights()
    attributes = {"weight": None if weights is None else weights.tolist(), "time": contents.times}
    graph.add_edges_from(zip(u, v, strict=True))
    for name, values in attributes.items():
        if values is not None:
            graph.add_weighted_edges_from(zip(u, v, values, strict=True), name)
    return graph
