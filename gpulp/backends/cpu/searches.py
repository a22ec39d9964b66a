"""Searches through a graph, as kernels."""

from gpulp.backends.searches import Searches


class CpuSearches(Searches):
    pass
