"""A graph as SciPy and NetworkX hold one."""

from typing import Any

import numpy as np

from gpulp.backends import Backend
from gpulp.graph.contents import Contents
from gpulp.graph.sides import SIDES

LONG_ROW = 12


def to_scipy(contents: Contents) -> Any:
    import scipy.sparse

    labels, links = contents.labels, contents.links
    download, n_nodes = labels.device.download, len(labels.ids)
    # Transposing sorts the rows, and long ones several times faster than comparing does.
    is_turned = len(links.outgoing.indices) > LONG_ROW * n_nodes
    rows, weights = links.outgoing, links.weights
    if is_turned and links.incoming is not None:
        rows, weights = links.incoming, links.incoming_weights
    indptr, indices = map(download, rows)
    data = np.ones(len(indices), bool) if weights is None else download(weights)
    with labels.device.activate():
        positions = download(labels.positions)
    by_rank = scipy.sparse.csr_array((data, positions[indices], indptr), (n_nodes, n_nodes))
    matrix = by_rank[download(labels.ids)]
    matrix = matrix.T.tocsr() if is_turned else matrix
    matrix.sort_indices()
    matrix.data = matrix.data.astype(np.float64, copy=False)
    return matrix


def to_networkx(contents: Contents, backend: Backend) -> Any:
    import networkx

    labels = contents.labels
    graph = networkx.DiGraph() if backend.is_directed else networkx.Graph()
    nodes, download = labels.at(slice(None)).tolist(), labels.device.download
    graph.add_nodes_from(
        ((node, {"bipartite": SIDES.index(node[0])}) for node in nodes)
        if backend.is_bipartite
        else nodes
    )
    with labels.device.activate():
        ends = np.stack([download(labels.positions[end]) for end in backend.edges()])
        weights = backend.edge_weights()
    # With the very same objects, and in their order, NetworkX finds its nodes sooner.
    order = np.argsort(ends[0], kind="stable")
    u, v = np.fromiter(nodes, object, len(nodes))[ends[:, order]].tolist()
    attributes = {
        "weight": None if weights is None else download(weights)[order].tolist(),
        "time": None if contents.times is None else contents.times[order],
    }
    graph.add_edges_from(zip(u, v, strict=True))
    for name, values in attributes.items():
        if values is not None:
            graph.add_weighted_edges_from(zip(u, v, values, strict=True), name)
    return graph
