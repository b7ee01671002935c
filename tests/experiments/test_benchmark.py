"""The benchmark at the smoke preset. No test looks at how large a time is."""

import dataclasses
import itertools
import json
import subprocess
import sys
from pathlib import Path

import jax
import pytest

import benchmark
import trace_jax as tj
from speed import device_checks, scoring, shortcuts
from speed.workload import PRESETS, Workload

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["duckdb", "torch", "transformers", "seq2cause"]))
import benchmark
for options in ([], ["--peer"]):
    sys.argv[5:] = options
    benchmark.main()
"""


@pytest.fixture
def work():
    return Workload(PRESETS["smoke"])


def test_it_runs_without_the_optional_packages_and_names_them_for_the_peer(tmp_path):
    command = [sys.executable, "-c", WITHOUT_EXTRAS, "--preset", "smoke", "--out", tmp_path]
    process = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=EXPERIMENTS)
    assert "need seq2cause, torch, transformers." in process.stderr
    assert "Traceback" not in process.stderr
    measures = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))["rows"]["scoring"]
    assert [measure["unit"] for measure in measures] == ["GFLOP/s", "sequences/s", "s", "%", "GB"]
    assert all(measure["name"] in process.stdout and measure["value"] >= 0 for measure in measures)


def test_useful_flops_are_those_of_the_weight_matrices(work):
    attention, mlp, head = 4 * 16 * 16, 3 * 16 * 64, 16 * 30
    assert scoring._token_flops(work.llamas[0]) == 2 * (attention + mlp + head)


def test_adaptive_particles_keep_the_f1_of_the_generator(work):
    # The generator stands in for the trained decoder, whose training other tests cover.
    work.trained = tj.synthetic.generator, work.world
    speed, f1, change = (measure.value for measure in list(shortcuts.adaptive(work))[:3])
    assert speed > 0 and f1 > 0.7 and abs(change) < 0.1


def test_the_peer_agrees_and_the_check_can_fail(work, monkeypatch):
    pytest.importorskip("seq2cause")
    from speed import peer

    work = Workload(dataclasses.replace(work.sizes, vocab_size=200))
    assert peer.disagreement(work, "staircase") < peer.AGREEMENT_LIMIT
    monkeypatch.setitem(peer.STRATEGIES, "staircase", "atomic")
    assert peer.disagreement(work, "staircase") > peer.AGREEMENT_LIMIT


def test_the_h100_row_runs_without_the_peer_and_refuses_a_cpu_at_full_size(work, monkeypatch):
    monkeypatch.setitem(sys.modules, "seq2cause", None)
    (measure,) = scoring.h100(work)
    assert measure.unit == "s" and measure.spread[0] <= measure.value <= measure.spread[1]
    with pytest.raises(ValueError, match="hours on a CPU"):
        next(scoring.h100(Workload(dataclasses.replace(work.sizes, num_gpu_sequences=1024))))


def test_the_device_checks_pass_and_can_fail(work, monkeypatch):
    assert [measure.value for measure in device_checks.checks(work)] == [0] * 4
    seeds, sample = itertools.count(), work.sample
    monkeypatch.setattr(work, "sample", lambda seed, count: sample(next(seeds), count))
    with pytest.raises(tj.TraceError, match="sampling"):
        list(device_checks.checks(work))


def test_it_takes_shapes_or_a_saved_model(work, tmp_path, capsys):
    shapes = {"vocab_size": 17, "length": 12, "particles": 3, "width": 8, "layers": 2}
    benchmark.benchmark(["scoring"], "smoke", shapes, tmp_path / "shapes")
    preset = json.loads((tmp_path / "shapes" / "results.json").read_text(encoding="utf-8"))["preset"]
    assert [preset[name] for name in ("vocab_size", "length", "num_particles", "llamas")] == [17, 12, 3, [[8, 2]]]

    decoder = tj.LagDecoder(tj.Decoder(9, 8, 1, mlp_width=8))
    tj.save_pretrained(tmp_path / "model", decoder, decoder.init(jax.random.key(0)))
    benchmark.benchmark(["scoring"], "smoke", {"model": str(tmp_path / "model")}, tmp_path / "saved")
    assert "V = 9, L = 16" in capsys.readouterr().out
    with pytest.raises(ValueError, match="its own vocabulary"):
        benchmark.benchmark(["scoring"], "smoke", {"model": "model", "width": 8}, None)
