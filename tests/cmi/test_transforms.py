"""The estimators inside a caller's own JAX code."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec

import trace_jax as tj
from tiny_models import (
    ESTIMATORS,
    KEY,
    assert_same_result,
    fast_model,
    random_tokens,
    recurrent,
    recurrent_params,
    repeats,
)

both_estimators = pytest.mark.parametrize("estimator", ESTIMATORS.values())


@pytest.mark.parametrize("transform", ["vmap", "scan", "shard_map"])
@pytest.mark.parametrize(("intervention", "name"), [("staircase", "decoder"), ("atomic", "generator")])
def test_works_inside_transforms(intervention, name, transform):
    model, params = fast_model(name)
    rows = jax.random.split(KEY, 2), random_tokens((2, 9), 11), np.array([9, 6], np.int32)

    def estimate(key, tokens, length):
        return ESTIMATORS[intervention](model, params, key, tokens, length=length)

    split = PartitionSpec("rows")
    mesh = Mesh(np.array(jax.devices()[:2]), ("rows",))
    function = {
        "vmap": jax.vmap(estimate),
        "scan": lambda *rows: jax.lax.scan(lambda _, row: (None, estimate(*row)), None, rows)[1],
        "shard_map": jax.shard_map(jax.vmap(estimate), mesh=mesh, in_specs=split, out_specs=split),
    }[transform]
    results = jax.device_get(jax.jit(function)(*rows))
    for index, row in enumerate(zip(*rows, strict=True)):
        assert_same_result(tj.CMIResult(*(field[index] for field in results)), estimate(*row))


@both_estimators
def test_new_tokens_keys_params_lengths_and_noise_do_not_recompile(estimator):
    traces = []

    def model(params, tokens):
        traces.append(tokens.shape)
        return recurrent(params, tokens)

    def estimate(seed):
        arguments = recurrent_params(5, seed), jax.random.key(seed), random_tokens(8, 5, seed)
        return estimator(model, *arguments, length=8 - seed, noise=np.arange(5.0) + seed).cmi

    first, count = estimate(0), len(traces)
    assert not np.allclose(first, estimate(1))
    assert len(traces) == count > 0


def test_an_equal_decoder_does_not_recompile(caplog):
    def estimate(seed):
        decoder = tj.Decoder(7, width=8, num_layers=1, mlp_width=8)
        caplog.clear()
        with jax.log_compiles():
            tj.atomic_cmi(decoder, decoder.init(jax.random.key(seed)), jax.random.key(seed), random_tokens(6, 7, seed))
        return "sequence_cmi" in caplog.text

    assert [estimate(0), estimate(1)] == [True, False]


@both_estimators
@pytest.mark.parametrize("name", ["short window", "generator"])
def test_padding_changes_nothing(estimator, name):
    tokens = random_tokens(6, 11)
    bare = estimator(*fast_model(name), KEY, tokens)
    padded = estimator(*fast_model(name), KEY, np.append(tokens, [-1, 99, 3, 0, -1]), length=6)
    assert_same_result(bare, tj.CMIResult(*(field[:6] for field in padded)))
    assert not any(np.any(field[6:]) for field in padded)


@both_estimators
def test_the_gradient_is_finite_and_matches_finite_differences(estimator):
    def total(strength):
        return estimator(repeats, strength, KEY, [1, 1, 2, 2, 0, -1], length=5).cmi.sum()

    slope = jax.grad(total)
    np.testing.assert_allclose(slope(2.0), (total(2.01) - total(1.99)) / 0.02, rtol=1e-2)
    assert np.isfinite([slope(0.0), slope(60.0)]).all()


@pytest.mark.parametrize(("intervention", "name"), [("staircase", "decoder"), ("atomic", "generator")])
def test_the_fast_path_has_a_finite_gradient(intervention, name):
    model, params = fast_model(name)
    grads = jax.grad(lambda params: ESTIMATORS[intervention](model, params, KEY, random_tokens(7, 11)).cmi.sum())(
        params
    )
    assert all(np.isfinite(leaf).all() and np.any(leaf) for leaf in jax.tree.leaves(grads))


@both_estimators
@pytest.mark.parametrize("name", ["short window", "generator"])
def test_lowers_for_cuda(estimator, name):
    model, params = fast_model(name)
    function = jax.jit(lambda params, key, tokens: estimator(model, params, key, tokens).cmi)
    exported = jax.export.export(function, platforms=["cuda"])(params, KEY, jnp.zeros(20, jnp.int32))
    assert exported.out_avals[0].shape == (20, 6)
    assert "dot_general" in exported.mlir_module()


def test_the_estimators_import_nothing_heavy():
    heavy = "{'flax', 'orbax', 'optax', 'duckdb', 'matplotlib'} & set(sys.modules)"
    code = f"import sys, trace_jax as tj; tj.staircase_cmi, tj.synthetic, tj.graphs; print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
