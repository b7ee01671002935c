import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import trace_jax as tj
from tiny_models import KEY, fast_model, random_tokens
from trace_jax import cli
from trace_jax.models import options
from trace_jax.models.model_folder import load_fit
from trace_jax.models.order import scoring, stretches
from trace_jax.synthetic.planted import Rule, plant_rules

STORED = Path(__file__).parents[1] / "decoder" / "stored"
NAMES = np.array(["tick", "tock", "spark", "fire", "smoke", "rain", "NA", "007", "left", "right"])
RULES = [Rule(2, 3, 2, 0.8), Rule(3, 4, 1, 0.7), Rule(5, 0, 3, 1.0, inhibits=True)]


@pytest.fixture(scope="module")
def command():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("trace_jax.storage.cache.cache_compiled_programs", lambda: None)
        yield lambda *arguments: CliRunner().invoke(cli.app, list(map(str, arguments)))


def write_log(path, sequences):
    """Each event comes a second after the last, but "right" at the same time as the "left" before it."""
    rows = (
        f"{case},{event},{position - (event == 'right')}\n"
        for case, events in enumerate(sequences)
        for position, event in enumerate(events)
    )
    path.write_text("case,event,time\n" + "".join(rows))
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def called_edges(run):
    rows = read_rows(run / "graph.csv")
    return {(row["cause"], row["effect"], row["direction"]) for row in rows if row["called"] == "true"}


@pytest.fixture(scope="module")
def planted(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("planted")
    made = plant_rules(np.random.default_rng(0), RULES, num_types=8, num_sequences=1200, longest=16)
    sequences = [[*NAMES[events]] for events in np.split(made.events, made.starts[1:-1])]
    for events in sequences[::3]:
        events += ["left", "right"]
    write_log(folder / "log.csv", sequences)
    assert command("fit", folder / "log.csv", "--out", folder / "model").exit_code == 0
    options = "--model", folder / "model", "--max-lag", 3
    assert command("discover", folder / "log.csv", *options, "--out", folder / "run").exit_code == 0
    return folder, made, sequences


def test_the_graph_is_the_rules_and_ties_get_no_direction(planted):
    edges = called_edges(planted[0] / "run")
    assert {edge for edge in edges if not {"left", "right"} & set(edge)} == {
        ("spark", "fire", "promotes"),
        ("fire", "smoke", "promotes"),
        ("rain", "tick", "inhibits"),
    }
    tied = {edge for edge in edges if {"left", "right"} < set(edge)}
    assert tied == {("left", "right", "together"), ("right", "left", "together")}


def test_single_firings_are_found(planted):
    folder, made, _ = planted
    rows = [row for row in read_rows(folder / "run" / "edges.csv") if row["direction"] == "promotes"]
    found = {
        tuple(made.starts[int(row["sequence"])] + int(row[end]) for end in ("cause_position", "effect_position"))
        for row in rows
        if not {"left", "right"} & {row["cause"], row["effect"]}
    }
    right = found & set(map(tuple, made.firings))
    assert len(right) >= 0.95 * len(made.firings)
    assert len(right) >= 0.9 * len(found)


def test_fitting_within_discover_gives_the_same_bytes(planted, tmp_path, command):
    assert command("discover", planted[0] / "log.csv", "--max-lag", 3, "--out", tmp_path).exit_code == 0
    for name in ("edges.csv", "graph.csv"):
        assert (tmp_path / name).read_bytes() == (planted[0] / "run" / name).read_bytes()


def test_unknown_events_are_counted_and_never_called(planted, tmp_path, command):
    folder, _, sequences = planted
    renamed = [["ember" if event == "smoke" else event for event in events] for events in sequences[:200]]
    log = write_log(tmp_path / "new.csv", renamed)
    result = command("discover", log, "--model", folder / "model", "--max-lag", 3, "--out", tmp_path / "run")
    count = sum(events.count("ember") for events in renamed)
    assert f"never saw {count} of the events" in result.output
    assert tj.load_run(tmp_path / "run").summary["log"]["unknown_events"] == {"ember": count}
    assert ("spark", "fire", "promotes") in called_edges(tmp_path / "run")
    for name in ("edges.csv", "graph.csv"):
        assert not {"ember", "smoke"} & {value for row in read_rows(tmp_path / "run" / name) for value in row.values()}


def test_the_staircase_and_a_longest_delay(planted):
    folder = planted[0]
    run = tj.discover(folder / "log.csv", model=folder / "model", intervention="staircase", max_lag=2, max_delay=1)
    assert max(edge.delay for edge in run.edges) == 1
    assert ("fire", "smoke") in {(edge.cause, edge.effect) for edge in run.edges}
    assert tj.explain(run, "fire").causes == []


def test_explain_report_and_score_read_the_saved_run(planted, tmp_path, command):
    run = shutil.copytree(planted[0] / "run", tmp_path / "moved")
    assert "spark -> fire -> smoke" in command("explain", run, "smoke").output
    (tmp_path / "known.csv").write_text("cause,effect\nspark,fire\nfire,smoke\ntick,tock\n")
    assert tj.score_run(run, tmp_path / "known.csv").num_right == 2
    assert "AUROC" in command("score", run, tmp_path / "known.csv").output
    assert "undecided" in command("report", run, "--threshold", 0.6).output
    assert min(float(row["cmi"]) for row in read_rows(run / "edges.csv")) > 0.6


def test_the_example_log_gives_its_rules_and_obeys_a_prior(tmp_path, command):
    from trace_jax.synthetic.example import RULES

    assert command("example", tmp_path / "log.csv").exit_code == 0
    assert json.loads(command("inspect", tmp_path / "log.csv", "--json").stdout)["num_event_types"] == 14
    prior = tmp_path / "prior.csv"
    prior.write_text("cause,effect,rule\nPower dip,Pump trip,forbidden\nDoor open,Link lost,required\n")
    assert command("discover", tmp_path / "log.csv", "--prior", prior, "--out", tmp_path / "run").exit_code == 0
    rules = {rule[:2] for rule in RULES} - {("Power dip", "Pump trip")} | {("Door open", "Link lost")}
    # With its cause forbidden, the trip is left to that cause's other effect.
    rules |= {("UPS on battery", "Pump trip")}
    assert {edge[:2] for edge in called_edges(tmp_path / "run") if edge[2] == "promotes"} == rules
    assert ("Power dip", "Pump trip") not in {(edge.cause, edge.effect) for edge in tj.load_run(tmp_path / "run").edges}
    assert "already exists" in command("example", prior).output


@pytest.mark.parametrize("name", ["format_2", "format_2_checksums"])
def test_a_model_of_format_2_still_opens_with_its_names_and_rates(name):
    fitted = load_fit(STORED / name)
    stored = json.loads((STORED / "format_2_logits.json").read_text())
    np.testing.assert_allclose(fitted.decoder(fitted.params, np.array(stored["tokens"])), stored["logits"], atol=1e-4)
    run = tj.discover(STORED / "format_2_log.csv", model=STORED / name)
    assert run.summary["fit"]["model"] == "rates"
    assert {(edge.cause, edge.effect) for edge in run.edges} == {("spark", "fire")}


def test_a_model_of_format_3_still_opens():
    run = tj.discover(STORED / "format_2_log.csv", model=STORED / "format_3")
    assert {(edge.cause, edge.effect) for edge in run.edges} == {("spark", "fire")}


def test_the_reach_of_the_order_model_comes_from_the_log(tmp_path):
    made = plant_rules(np.random.default_rng(0), [Rule(2, 3, 11, 0.9)], num_types=5, num_sequences=150, longest=32)
    log = write_log(tmp_path / "log.csv", np.split(made.events, made.starts[1:-1]))
    run = tj.discover(log)
    firings = [edge for edge in run.edges if edge[3:6] == ("2", "3", 11) and edge.direction == "promotes"]
    assert run.summary["fit"]["max_lag"] == 11
    assert len(firings) > 0.9 * len(made.firings)


def test_only_discover_needs_memory_for_the_scores(tmp_path, monkeypatch):
    log = write_log(tmp_path / "log.csv", ["aaaa"] * 10)
    monkeypatch.setattr(options, "BYTES_PER_PAIR", 10**14)
    assert tj.fit(log).event_names == ["a"]
    with pytest.raises(ValueError, match="GB of memory"):
        tj.discover(log)


def test_a_model_without_names_takes_ids_alone(tmp_path):
    tj.save_pretrained(tmp_path / "model", *fast_model("decoder"))
    run = tj.discover(write_log(tmp_path / "ids.csv", [[10, 2, 7, 2]]), model=tmp_path / "model", max_lag=1)
    direct = tj.atomic_cmi(*fast_model("decoder"), KEY, [10, 2, 7, 2], max_lag=1, num_particles=4000)
    np.testing.assert_allclose(run.pairs.cmi, direct.cmi[:3, 0], rtol=0.15, atol=1e-3)
    with pytest.raises(ValueError, match="has no event names"):
        tj.discover(write_log(tmp_path / "names.csv", ["ab"]), model=tmp_path / "model")


def test_a_long_sequence_scores_in_stretches_and_parts_as_it_would_whole(tmp_path, monkeypatch):
    """With so few types the sums are exact, so the draws do not matter."""
    tj.save_pretrained(tmp_path / "model", *fast_model("short window"))
    log = write_log(tmp_path / "log.csv", [random_tokens(length, 11) for length in (3, 64, 16, 17, 1, 40)])
    whole = tj.discover(log, model=tmp_path / "model", max_lag=3)
    monkeypatch.setattr(stretches, "SHORTEST_STRETCH", 16)
    monkeypatch.setattr(stretches, "CONTEXTS_PER_STRETCH", 1)
    monkeypatch.setattr(scoring, "EVENTS_PER_CHECKPOINT", 20)
    cut = tj.discover(log, tmp_path / "run", model=tmp_path / "model", max_lag=3)
    np.testing.assert_array_equal(cut.pairs[:2], whole.pairs[:2])
    np.testing.assert_allclose(cut.pairs.cmi, whole.pairs.cmi, rtol=1e-3, atol=1e-6)


def test_a_long_tail_of_rare_types_does_not_hide_a_rule(tmp_path):
    rng = np.random.default_rng(0)
    events = np.where(
        rng.random((400, 10)) < 0.2, 5 + np.arange(4000).reshape(400, 10), rng.integers(5, size=(400, 10))
    )
    events[:, 1:][(events[:, :-1] == 1) & (rng.random((400, 9)) < 0.9)] = 2
    log = tj.read_log(write_log(tmp_path / "log.csv", events), time_column="")
    fitted = tj.fit(log)
    assert not fitted.params["head"][:, np.array(log.event_names, int) >= 5].any()
    tj.discover(log, tmp_path / "run", model=fitted, max_lag=1)
    assert {edge for edge in called_edges(tmp_path / "run") if edge[2] == "promotes"} == {("1", "2", "promotes")}


def test_a_model_that_learns_nothing_calls_nothing(tmp_path):
    run = tj.discover(write_log(tmp_path / "log.csv", np.random.default_rng(0).integers(7, size=(60, 10))))
    assert (run.edges, run.graph.called.any(), run.summary["fit"]["learned"]) == ([], False, False)


def test_independent_events_pass_no_test_of_an_edge_beside_a_rule_that_the_model_learned(tmp_path):
    rng = np.random.default_rng(0)
    events = rng.integers(7, size=(300, 10))
    events[:, 1][events[:, 0] < 4], events[:, 0][events[:, 0] < 4] = 8, 7
    run = tj.discover(write_log(tmp_path / "log.csv", events), tmp_path / "run", time_column="", max_lag=2)
    assert run.learned
    edges = called_edges(tmp_path / "run")
    assert ("7", "8", "promotes") in edges
    assert not [edge for edge in edges if max(edge[:2]) < "7"]


def test_fit_trains_a_decoder_for_a_timed_log_only_when_asked(tmp_path, command):
    log = STORED / "format_2_log.csv"
    assert command("fit", log, "--model-kind", "rates", "--out", tmp_path / "rates").exit_code == 0
    assert load_fit(tmp_path / "rates").decoder is None
    with pytest.raises(ValueError, match="--model-kind order"):
        tj.load_pretrained(tmp_path / "rates")
    run = tj.discover(log, model=tmp_path / "rates")
    assert (run.summary["fit"]["model"], run.edges) == ("rates", tj.discover(log, model_kind="rates").edges)
    fitted = tj.fit(log, tmp_path / "order", model_kind="order")
    assert (fitted.rates, fitted.decoder) == (None, tj.load_pretrained(tmp_path / "order")[0])


def test_a_log_with_no_pair_gives_an_empty_result(tmp_path, command):
    result = command("discover", write_log(tmp_path / "log.csv", ["a", "b"]), "--out", tmp_path / "run")
    assert "no pair to test" in result.output
    assert read_rows(tmp_path / "run" / "edges.csv") == []
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["num_edges"] == 0


def test_other_work_in_the_out_folder_is_left_alone(tmp_path, command):
    assert command("discover", write_log(tmp_path / "log.csv", ["a", "b"]), "--out", tmp_path / "run").exit_code == 0
    other_log = write_log(tmp_path / "other.csv", ["a", "c"])
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for name in ("fit", "discover"):
        for out in (tmp_path / "run", tmp_path, other_log):
            assert "already holds other work" in command(name, other_log, "--out", out).output
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.csv"], "nowhere.csv"),
        (["log.csv", "--time-column", "when"], "no column 'when'"),
        (["log.csv", "--max-lag", "500"], "max_lag can be at most"),
        (["log.csv", "--max-delay", "nan"], "max_delay must be"),
        (["log.csv", "--max-delay", "5", "--time-column", ""], "needs the time of each event"),
        (["log.csv", "--model", "nowhere"], "no saved model"),
        (["log.csv", "--model", STORED / "format_2"], "knows none of this log's event types"),
        (["log.csv", "--links", "log.csv", "--intervention", "staircase"], "cannot follow links"),
        (["log.csv"], "too small"),
    ],
)
def test_bad_input_gets_a_message_and_no_traceback(tmp_path, monkeypatch, command, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_log(tmp_path / "log.csv", ["abc"])
    result = command("discover", *arguments, "--out", "run")
    assert (result.exit_code, type(result.exception)) == (1, SystemExit)
    assert message in result.stderr


def test_a_path_cannot_steer_the_terminal(tmp_path, command):
    assert r"\x1b]0;title\x07" in command("explain", tmp_path / "\x1b]0;title\x07", "a").stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_log_whose_scores_cannot_fit_is_refused_before_training(tmp_path):
    (tmp_path / "log.txt").write_text("a b " * 1_000_000)
    code = "import resource, trace_jax.cli; resource.setrlimit(resource.RLIMIT_DATA, (2**31,) * 2); trace_jax.cli.app()"
    arguments = "discover", "log.txt", "--max-lag", "32", "--out", "run"
    result = subprocess.run([sys.executable, "-c", code, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert result.stderr.startswith("Error: The scores of 2,000,000 events need at least 3.2 GB")
    assert not (tmp_path / "run").exists()


def test_help_loads_no_jax():
    code = "import sys, trace_jax.cli; print('jax' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
