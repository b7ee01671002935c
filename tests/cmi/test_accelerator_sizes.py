"""The host's code with a GPU's sizes, and the programs that a GPU would get."""

import jax
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import KEY, assert_same_result, fast_model, random_tokens
from trace_jax.cmi.engine import budget, memory, scorers
from trace_jax.cmi.engine.buckets import bucket_by_length
from trace_jax.cmi.engine.parallel_calls import ACCELERATOR_LANES
from trace_jax.decoder import steps
from trace_jax.decoder.rows import Rows

CARD_BYTES = 0.75 * 8e9
SEQUENCES = [random_tokens(length, 11, length) for length in (5, 12, 9, 12)]


@pytest.fixture
def as_gpu(monkeypatch):
    def pretend():
        monkeypatch.setattr(memory, "on_cpu", lambda: False)
        monkeypatch.setattr(memory, "device_bytes", lambda: CARD_BYTES)
        jax.clear_caches()

    yield pretend
    jax.clear_caches()


def test_a_large_llama_fits_an_8_gb_card(as_gpu):
    as_gpu()
    llama = tj.Decoder(1000, 768, 12, 12, 12, mlp_width=2048, window=1024, precision="float32")
    params = jax.eval_shape(llama.init, KEY)
    sizes = budget.budget_for(llama, params, None, 1000, 4096, 6)
    cache = sizes.cached_tokens * 12 * 2 * 768 * 4
    assert sizes.cached_tokens >= 4096 and sizes.chunk_tokens >= 256
    assert memory.tree_bytes(params) + ACCELERATOR_LANES * 2 * cache < CARD_BYTES


def test_one_long_sequence_does_not_pad_the_short_ones():
    buckets = bucket_by_length(np.array([4000, *[20] * 8000]), lambda length: length, 2**17, np.inf)
    assert {length: len(members) for length, members in buckets.items()} == {4096: 1, 32: 8000}


@pytest.mark.parametrize("threshold", [None, 0.01])
def test_scoring_goes_on_in_smaller_pieces_when_memory_runs_out(monkeypatch, threshold):
    def score():
        return tj.score_sequences(*fast_model("generator"), KEY, SEQUENCES, max_lag=2, threshold=threshold)

    name = "score_adaptively" if threshold else "score_fixed"
    whole, scorer = score(), getattr(scorers, name)

    def short_of_memory(job, *arguments):
        yield from [next(scorer(job, *arguments))] if job.divisor < enough else scorer(job, *arguments)
        if job.divisor < enough:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")

    monkeypatch.setattr(scorers, name, short_of_memory)
    enough = 4
    for one, other in zip(whole, score(), strict=True):
        assert_same_result(one, other)


def test_a_gpus_programs_have_no_tf32_and_no_scatter_that_could_add_in_any_order(as_gpu):
    decoder, plan = tj.LagDecoder(fast_model("short window")[0]), tj.TrainingPlan(2)
    params, world = decoder.init(KEY), fast_model("generator")[1]
    rows = Rows(random_tokens((1, 2, 4), 11), np.ones((1, 2, 3), bool), np.zeros((1, 2), np.int32))
    mesh = jax.sharding.Mesh(jax.devices()[:1], ("data",))

    @jax.numpy_dtype_promotion("standard")
    def work(params):
        trained = steps.take_steps(decoder, plan, mesh, params, steps.initial_state(plan, params), rows, 1, None)
        sampled = tj.synthetic.sample_sequences(world, KEY, 2, 4)
        return trained, tj.atomic_cmi(decoder, params, KEY, sampled[0])

    assert list(unordered_sums(jax.make_jaxpr(work)(params)))
    as_gpu()
    assert not list(unordered_sums(jax.make_jaxpr(work)(params)))
    module = jax.export.export(jax.jit(work), platforms=["cuda"])(params).mlir_module()
    assert {"HIGHEST" in line for line in module.splitlines() if "stablehlo.dot_general" in line} == {True}


def unordered_sums(program):
    """The scatters that may add several values into one place."""
    for equation in getattr(program, "eqns", ()):
        if equation.primitive.name == "scatter-add" and not equation.params["unique_indices"]:
            batch, indices = equation.params["dimension_numbers"].scatter_indices_batching_dims, equation.invars[1]
            if np.prod(np.delete(indices.aval.shape[:-1], batch)) > 1:
                yield equation
        for inner in jax.tree.leaves(list(equation.params.values())):
            yield from unordered_sums(inner)
