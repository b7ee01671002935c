"""Small NumPy tools that several packages share."""
