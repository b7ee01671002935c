"""Whole-or-nothing writes, folder locks, checkpoints and the one hash."""
