"""Kernels for values at given pairs."""
