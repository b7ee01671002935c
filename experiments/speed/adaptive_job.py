"""Adaptive atomic scoring as a user's program. It keeps to public names, so that any checkout can run it."""

import sys

import jax
import numpy as np

import trace_jax as tj

if __name__ == "__main__":
    width, num_layers, num_sequences = map(int, sys.argv[1:4])
    decoder = tj.Decoder(1000, width, num_layers, num_kv_heads=4, mlp_width=4 * width)
    sequences = np.random.default_rng(0).integers(1000, size=(num_sequences, 64))
    key = jax.random.key(0)
    tj.score_sequences(decoder, decoder.init(key), key, sequences, intervention="atomic", max_lag=6, threshold=0.05)
