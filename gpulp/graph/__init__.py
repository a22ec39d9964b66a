"""The graph, and the way from users' labels to node ids and back."""

from gpulp.graph.graph import Graph, check_graph

__all__ = ["Graph", "check_graph"]
