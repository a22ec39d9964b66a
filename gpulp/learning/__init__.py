"""Fitting a model to a graph's own edges, and scoring with it. scikit-learn loads on first use."""
