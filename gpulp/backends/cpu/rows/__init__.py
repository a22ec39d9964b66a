"""Kernels that select from and count whole rows."""
