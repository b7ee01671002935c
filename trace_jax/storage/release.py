"""This release. Run folders and checkpoints record it."""

__version__ = "0.4.0"
