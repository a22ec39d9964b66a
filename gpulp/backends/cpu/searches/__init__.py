"""Kernels that search the graph."""
