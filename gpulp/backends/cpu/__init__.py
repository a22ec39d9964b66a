"""The CPU: NumPy and SciPy arrays, and Numba kernels on a pool of threads."""
