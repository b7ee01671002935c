"""Several processes of `jax.distributed`, and the number formats of a GPU."""

import dataclasses
import socket
import subprocess
import sys
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import KEY, fast_model, random_tokens, recurrent, recurrent_params
from trace_jax.cmi import precision
from trace_jax.cmi.engine import continuations
from trace_jax.cmi.engine.buckets import Batch

JOB = """
import jax, numpy as np, trace_jax as tj

def model(table, tokens):
    return table[tokens] + table[jax.numpy.append(0, tokens[:-1])] / 2

def scores():
    rng = np.random.default_rng(0)
    table, sequences = 2 * rng.normal(size=(9, 9)), [rng.integers(9, size=size) for size in (7, 0, 12, 3, 12, 1, 9)]
    calls = [{"intervention": "atomic", "threshold": 0.05}, {"num_particles": 2}]
    results = [tj.score_sequences(model, table, jax.random.key(0), sequences, max_lag=2, **call) for call in calls]
    return np.concatenate([np.ravel(one) for each in results for one in each])

@jax.numpy_dtype_promotion('standard')  # as optax needs
def training_losses():
    noise, decoder = np.random.default_rng(0).integers(9, size=(20, 6)), tj.Decoder(9, 8, 1, mlp_width=8)
    return tj.train_decoder(decoder, jax.random.key(0), noise, noise, tj.TrainingPlan(8, batch_size=5)).history
"""
LAUNCH = """
import sys, jax
jax.config.update("jax_num_cpu_devices", 2)
jax.distributed.initialize(sys.argv[1], 2, int(sys.argv[2]), coordinator_bind_address=sys.argv[1])
"""
RUN = """
assert jax.device_count() == 4
np.save(sys.argv[2], scores())
np.save('losses' + sys.argv[2], training_losses())
with np.testing.assert_raises_regex(ValueError, "different sequences"):
    tj.score_sequences(model, np.eye(9), jax.random.key(0), [[0, jax.process_index()]])
"""


def test_two_processes_with_two_devices_each_get_the_scores_of_one_device(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    code = LAUNCH + JOB + RUN
    processes = [subprocess.Popen([sys.executable, "-c", code, address, number], cwd=tmp_path) for number in "01"]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    monkeypatch.setattr(jax, "local_devices", lambda: jax.devices()[:1])
    exec(JOB, names := {})
    alone = names["scores"]()
    assert (alone > 0.05).sum() > 100
    for number in "01":
        np.testing.assert_allclose(np.load(tmp_path / f"{number}.npy"), alone, rtol=1e-3, atol=2e-6)
        np.testing.assert_allclose(np.load(tmp_path / f"losses{number}.npy"), names["training_losses"](), rtol=1e-3)


@pytest.mark.parametrize(("capability", "name"), [("9.0", "bfloat16"), ("12.0", "bfloat16"), ("7.5", "float32")])
def test_bfloat16_is_the_default_only_where_the_hardware_has_it(monkeypatch, capability, name):
    assert precision.matrix_dtype("auto") == "float32"
    monkeypatch.setattr(jax, "local_devices", lambda: [types.SimpleNamespace(compute_capability=capability)])
    assert (precision.matrix_dtype("auto"), precision.matrix_dtype("float32")) == (name, "float32")


def cuda_products(function, *arguments):
    module = jax.export.export(jax.jit(function), platforms=["cuda"])(*arguments).mlir_module()
    products = [line for line in module.splitlines() if "stablehlo.dot_general" in line]
    assert products
    return products


def test_on_cuda_no_float32_product_falls_to_tf32_unless_the_user_asks():
    def products():
        return cuda_products(lambda: tj.atomic_cmi(recurrent, recurrent_params(3), KEY, [0, 1, 2]).cmi)

    assert all("HIGHEST" in line for line in products())
    with jax.default_matmul_precision("tensorfloat32"):
        assert not any("HIGHEST" in line for line in products())


def test_the_adaptive_rounds_lower_for_cuda_with_every_product_in_bfloat16():
    decoder, params = fast_model("short window")
    decoder = dataclasses.replace(decoder, precision="bfloat16")
    shapes = [(1, 2, 1), (1, 2, 1), (1, 2, 1, 4, 3), (1, 2, 1, 1), (1, 2, 1, 1)]

    def log_odds(params, tokens, *fields):
        observed, cache, _ = continuations.observe_batch(decoder, 11, 4, 256, params, Batch(None, tokens, None), None)
        redrawn = continuations._continue(decoder, 256, params, cache, continuations.Items(*fields), 1)
        assert observed.dtype == redrawn.dtype == jnp.float32
        return observed, redrawn

    products = cuda_products(
        log_odds, params, random_tokens((2, 9), 11), *(np.zeros(shape, np.int32) for shape in shapes)
    )
    assert not any("f32" in line.split("->")[0] for line in products)
