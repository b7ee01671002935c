"""A run, its folder, and the questions asked of it. Nothing here loads JAX, so these commands start fast."""
