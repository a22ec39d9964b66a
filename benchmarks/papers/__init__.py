"""Both papers, remade. Run `python -m benchmarks.papers`."""
