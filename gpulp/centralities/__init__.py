"""Node values, written once over a backend."""

from gpulp.centralities.base import Centrality, NodeValues
from gpulp.centralities.local import Clustering, Degree, triangles

__all__ = ["Centrality", "Clustering", "Degree", "NodeValues", "triangles"]
