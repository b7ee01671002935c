import csv
import dataclasses
import errno
import json
import shutil
from pathlib import Path

import networkx
import numpy as np
import pytest

from made_runs import AWKWARD_NAMES, awkward_run, make_log, make_run
from trace_jax.report import exports, run_files
from trace_jax.report.run_files import rewrite_run, write_run
from trace_jax.runs.folder import claim_run_folder, load_run
from trace_jax.runs.named_edges import Edge
from trace_jax.runs.run import Run
from trace_jax.terminal.errors import InputError, TraceError

STORED = Path(__file__).parent / "stored"


def save(folder, run):
    with claim_run_folder(folder, run.summary):
        write_run(folder, run)
    return folder


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def assert_same(loaded, run):
    assert loaded.edges == run.edges
    assert loaded.summary == {"format_version": 3} | run.summary | {"num_edges": len(run.edges)}
    for name in ("events", "starts", "times", "event_names", "sequence_names", "time_unit", "columns"):
        np.testing.assert_equal(getattr(loaded.log, name), getattr(run.log, name))
    np.testing.assert_equal((*loaded.pairs, *loaded.graph), (*run.pairs, *run.graph))


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path / "run", awkward_run())


def test_a_run_keeps_its_links(tmp_path):
    run = dataclasses.replace(awkward_run(), links=np.array([[0, 1]]))
    assert load_run(save(tmp_path / "run", run)).links.tolist() == [[0, 1]]


def test_the_tables_hold_names_as_text(folder):
    a, b, c, d, e, f = AWKWARD_NAMES
    assert rows(folder / "edges.csv") == [
        list(Edge._fields),
        ["'@x", "0", "1", f"'{a}", b, "1", "0.5", "promotes", "0.2", "'@x", "0.1", "0.3"],
        ["'@x", "0", "2", f"'{a}", c, "2", "0.25", "inhibits", "0.2", "'@x", "0.1", "0.3"],
        ["'@x", "1", "2", b, c, "1", "1", "together", "0", "'@x", "0.3", "0.3"],
        ["'@x", "1", "3", b, d, "2", "0.75", "promotes", "6.7", "'@x", "0.3", "7"],
        ["NA", "3", "1", d, f, "", "2", "promotes", "1", "'@x", "7", "8"],
        ["'@x", "0", "0", e, f"'{a}", "", "0.125", "promotes", "0.1", "NA", "0", "0.1"],
    ]
    header, *_, uncalled, inhibiting = rows(folder / "graph.csv")
    assert header[:6] == ["cause", "effect", "score", "called", "direction", "strength"]
    assert uncalled[:6] == [f"'{a}", d, "1", "false", "promotes", "0.05"]
    assert inhibiting[:6] == [f"'{a}", c, "-4", "true", "inhibits", "-0.2"]


def test_a_log_without_times_or_links_has_the_plain_columns(tmp_path):
    save(tmp_path, make_run(make_log({"s": "ab"}), [(0, 1, 0.5)], [("a", "b", 4)]))
    assert (tmp_path / "edges.csv").read_bytes() == (
        b"sequence,cause_position,effect_position,cause,effect,lag,cmi,direction\r\ns,0,1,a,b,1,0.5,promotes\r\n"
    )
    assert dict(zip(*rows(tmp_path / "graph.csv"), strict=True))["delay"] == ""


def test_networkx_reads_the_called_graph(folder):
    graph = networkx.read_graphml(folder / "graph.graphml")
    labels = [label for _, label in graph.nodes(data="label")]
    assert labels == [name.translate({10: "\\n", 27: "\\x1b", 0: "\\x00"}) for name in AWKWARD_NAMES]
    assert graph.number_of_edges() == 7
    assert graph.edges["n0", "n2"].items() >= {"direction": "inhibits", "score": -4.0, "support": 12}.items()


def test_a_moved_run_opens_whole(folder, tmp_path):
    assert_same(load_run(folder.rename(tmp_path / "moved")), awkward_run())


def test_a_run_with_nothing_in_it_opens(tmp_path):
    run = make_run(make_log({"s": "a"}))
    run.summary["fit"] = None
    assert_same(load_run(save(tmp_path, run)), run)


def test_the_same_run_gives_the_same_bytes_however_it_is_written(folder, tmp_path, monkeypatch):
    first = contents(folder)
    monkeypatch.setattr(exports, "ROWS_AT_ONCE", 4)
    assert contents(save(folder, awkward_run())) == first
    rewrite_run(folder)
    assert contents(folder) == first
    (folder / ".trace-jax.json").unlink()
    assert contents(save(folder, awkward_run())) == first


def test_other_settings_are_refused_by_name(folder):
    run, before = awkward_run(), contents(folder)
    run.summary["settings"]["max_lag"] = 9
    with pytest.raises(InputError, match="other work: max_lag is 3 there and 9 here"):
        save(folder, run)
    assert contents(folder) == before


def test_a_new_threshold_reaches_every_file(folder):
    assert len(rewrite_run(folder, 0.6).edges) == len(rows(folder / "edges.csv")) - 1 == 3
    assert_same(load_run(folder), awkward_run().with_threshold(0.6))


def test_a_full_disk_leaves_the_old_result(folder, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(folder)
    monkeypatch.setattr(run_files, "write_graphml", fail)
    with pytest.raises(OSError, match="No space"):
        rewrite_run(folder, 0.6)
    assert contents(folder) == before


@pytest.mark.parametrize("num_moves", range(1, 6))
def test_a_rewrite_that_stops_between_files_is_no_result_until_it_is_finished(folder, tmp_path, monkeypatch, num_moves):
    undisturbed = shutil.copytree(folder, tmp_path / "undisturbed")
    rewrite_run(undisturbed, 0.6)
    replace, moves = Path.replace, []

    def replace_or_stop(source, target):
        if target.parent == folder:
            if len(moves) == num_moves:
                raise KeyboardInterrupt
            moves.append(target)
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace_or_stop)
        rewrite_run(folder, 0.6)
    with pytest.raises(InputError, match="was interrupted"):
        load_run(folder)
    rewrite_run(folder)
    assert contents(folder) == contents(undisturbed)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 4, "threshold": None}, "Upgrade trace-jax"),
        ({"format_version": "two"}, "damaged"),
        ({"threshold": {"value": "high"}}, "damaged"),
        ({"fit": {}}, "lacks 'learned'"),
        ({"log_fingerprint": "0"}, "from another log"),
    ],
)
def test_a_changed_summary_gets_a_message(folder, change, message):
    (folder / "summary.json").write_text(json.dumps(load_run(folder).summary | change))
    with pytest.raises(InputError, match=message):
        load_run(folder)


@pytest.mark.parametrize("name", ["summary.json", "scores.npz"])
def test_a_cut_or_missing_file_gets_a_message(folder, name):
    whole = (folder / name).read_bytes()
    for length in (0, 3, len(whole) // 2):
        (folder / name).write_bytes(whole[:length])
        with pytest.raises(InputError, match=f"{name} is missing or damaged"):
            load_run(folder)
    (folder / name).unlink()
    with pytest.raises(TraceError, match=name):
        rewrite_run(folder)


def test_a_flipped_bit_is_noticed_or_harmless(folder):
    whole, rng, num_noticed = (folder / "scores.npz").read_bytes(), np.random.default_rng(0), 0
    for place in rng.choice(len(whole), 150):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        (folder / "scores.npz").write_bytes(damaged)
        try:
            assert_same(load_run(folder), awkward_run())
        except InputError:
            num_noticed += 1
    assert num_noticed > 75


def test_a_folder_that_is_no_run_is_not_touched(tmp_path):
    for place in (tmp_path, tmp_path / "nowhere"):
        with pytest.raises(TraceError, match="no finished run"):
            rewrite_run(place)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_run_opens_whole(version):
    loaded, run = load_run(STORED / f"format_{version}"), awkward_run()
    run.summary.update(format_version=version, log_fingerprint=loaded.summary["log_fingerprint"])
    assert_same(loaded, run)


def test_format_1_opens_as_far_as_it_goes_and_is_never_overwritten(tmp_path):
    folder = shutil.copytree(STORED / "format_1", tmp_path / "old")
    run = load_run(folder)
    edges, summary = run.edges, run.summary
    assert isinstance(run, Run) and f"{run.num_edges} called" in repr(run)
    assert len(edges) == summary["num_edges"] > 0
    assert ("spark", "=fire", "promotes") in {(edge.cause, edge.effect, edge.direction) for edge in edges}
    for attempt in (
        lambda: run.graph,
        lambda: run.with_threshold(1),
        run.num_undecided,
        lambda: rewrite_run(folder, 0.1),
    ):
        with pytest.raises(InputError, match="saved in format 1"):
            attempt()
    with pytest.raises(InputError, match="format_version is 1 there and 3 here"):
        save(folder, awkward_run())
    assert contents(folder) == contents(STORED / "format_1")
