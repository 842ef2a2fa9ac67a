"""Plain NumPy statements of the formulas that the core computes."""
