"""Everything that needs a GPU. Run `python benchmarks/gpu`."""
