"""A run keeps its model, and says where its sums were done."""

import shutil
from pathlib import Path

import jax
import pytest

import trace_jax as tj
from trace_jax import discovery
from trace_jax.models.model_folder import load_fit
from trace_jax.runs.folder import load_run
from trace_jax.terminal.errors import InputError, MissingFileError

TESTS = Path(__file__).parents[1]
LOG = TESTS / "decoder" / "stored" / "format_2_log.csv"


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept") / "run"
    return folder, tj.discover(LOG, folder, model_kind="rates")


def test_a_run_serves_as_a_model_also_after_it_is_made_again(first, tmp_path):
    folder, run = first
    assert tj.discover(LOG, tmp_path, model=folder).edges == run.edges
    tj.discover(LOG, folder, model_kind="rates")
    assert tj.discover(LOG, tmp_path, model=folder).summary["fit"]["why"].startswith("it was given")
    assert load_fit(tmp_path / "model").fingerprint() == load_fit(folder / "model").fingerprint()


def test_a_run_keeps_the_name_of_its_log(first):
    assert load_run(first[0]).log.file_names == (LOG.name,)
    assert load_run(TESTS / "runs" / "stored" / "format_2").log.file_names == ()


def test_a_run_with_no_model_says_so(first, tmp_path):
    shutil.copytree(first[0], tmp_path / "run", ignore=shutil.ignore_patterns("model"))
    for folder, why in {tmp_path / "run": "removed", TESTS / "runs" / "stored" / "format_2": "format 2"}.items():
        with pytest.raises(MissingFileError, match=f"has no model: .*{why}"):
            tj.discover(LOG, model=folder)


def test_work_does_not_go_on_at_another_precision(first, tmp_path, monkeypatch):
    def stop(folder, *_):
        next(folder.glob(".trace-jax-work*")).joinpath("checkpoint").touch()
        raise KeyboardInterrupt

    assert (first[1].summary["device"], first[1].summary["precision"]) == ("cpu", "float32")
    monkeypatch.setattr(discovery, "write_run", stop)
    with pytest.raises(KeyboardInterrupt):
        tj.discover(LOG, tmp_path, model=first[0])
    with jax.default_matmul_precision("bfloat16"), pytest.raises(InputError, match="precision is 'float32' there"):
        tj.discover(LOG, tmp_path, model=first[0])
