"""Profiles: the model, its readers, op trees, steps and the digest that comparisons read."""
