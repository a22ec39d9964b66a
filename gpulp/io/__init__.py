"""Files in and out. `reading` and `writing` are the two ways in; each loads PyArrow."""

from gpulp.io.reading import read_graph

__all__ = ["read_graph"]
