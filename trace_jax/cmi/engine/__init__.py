"""Keeping the devices busy: batches, chunks, adaptive rounds and calls side by side."""
