import subprocess
import sys

import pytest

from trace_jax.storage.checkpoints import kept_arrays
from trace_jax.storage.files import staged, staged_files, write_json
from trace_jax.storage.folder_locks import claim_folder
from trace_jax.terminal.errors import InputError

JOB = {"log": "abc", "settings": {"seed": 0, "lags": (1, 2)}}

HOLDER = f"""
import sys
from pathlib import Path
from trace_jax.storage.folder_locks import claim_folder
from trace_jax.storage.files import staged

folder = Path(sys.argv[1])
with claim_folder(folder, {JOB!r}) as work, staged(folder / "result.json") as draft:
    (work / "step").write_text("7")
    draft.write_text("half")
    print("holding", flush=True)
    sys.stdin.read()
"""


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def run_job(folder, identity=JOB):
    """Returns the checkpoints that it found."""
    with claim_folder(folder, identity) as work:
        write_json(folder / "result.json", 42)
        return contents(work)


def test_a_killed_job_frees_its_folder_and_goes_on_to_the_same_files(tmp_path):
    command = [sys.executable, "-c", HOLDER, tmp_path / "killed"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "holding\n"
        before = contents(tmp_path)
        with pytest.raises(InputError, match="Another process"):
            run_job(tmp_path / "killed")
        assert contents(tmp_path) == before
        holder.kill()
    assert run_job(tmp_path / "killed") == {"step": b"7"}
    assert run_job(tmp_path / "undisturbed") == {}
    assert contents(tmp_path / "killed") == contents(tmp_path / "undisturbed")


def test_checkpoints_outlive_an_error_and_belong_to_their_job(tmp_path):
    with pytest.raises(KeyboardInterrupt), claim_folder(tmp_path, JOB) as work:
        (work / "step").write_text("7")
        raise KeyboardInterrupt
    with pytest.raises(InputError, match="log is 'abc' there and 'xyz' here"):
        run_job(tmp_path, JOB | {"log": "xyz"})
    assert [run_job(tmp_path), run_job(tmp_path)] == [{"step": b"7"}, {}]


def test_checkpoints_of_another_release_are_not_used(tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt), claim_folder(tmp_path / "upgraded", JOB) as work:
        (work / "step").write_text("7")
        raise KeyboardInterrupt
    monkeypatch.setattr("trace_jax.storage.folder_locks.__version__", "99")
    assert run_job(tmp_path / "upgraded") == run_job(tmp_path / "new") == {}
    assert contents(tmp_path / "upgraded") == contents(tmp_path / "new")


def test_a_damaged_checkpoint_is_named(tmp_path):
    path = tmp_path / "part.npz"
    kept_arrays(path, lambda: [range(100)])
    whole = path.read_bytes()
    for damaged in (b"", whole[:500], whole[:500] + b"x" + whole[501:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"part\.npz is damaged"):
            kept_arrays(path, list)


def test_a_job_that_failed_before_it_saved_anything_leaves_the_folder_free(tmp_path):
    with pytest.raises(ZeroDivisionError), claim_folder(tmp_path, JOB):
        raise ZeroDivisionError
    run_job(tmp_path, {"log": "xyz"})
    assert (tmp_path / "result.json").read_text() == "42\n"


def test_other_work_is_refused_and_not_touched(tmp_path):
    run_job(tmp_path / "done")
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    for folder, message in [
        (tmp_path / "done", "seed is 0 there and 1 here; lags is .1, 2. there and 'unset' here"),
        (tmp_path, "files that are not ours"),
        (tmp_path / "notes.txt", "files that are not ours"),
    ]:
        with pytest.raises(InputError, match=message):
            run_job(folder, JOB | {"settings": {"seed": 1}})
    with pytest.raises(InputError, match="that of another command"):
        run_job(tmp_path / "done", {"command": "other"})
    assert contents(tmp_path) == before


def test_files_added_to_a_finished_job_are_kept(tmp_path):
    run_job(tmp_path)
    (tmp_path / ".draft-letter.txt").write_text("mine")
    before = contents(tmp_path)
    run_job(tmp_path)
    assert contents(tmp_path) == before


def test_a_staged_folder_replaces_the_old_one_whole(tmp_path):
    for name in ("old", "new"):
        with staged_files(tmp_path, last="model.json") as draft:
            write_json(draft / "params" / name, 1)
            write_json(draft / "model.json", name)
    assert contents(tmp_path) == {"model.json": b'"new"\n', "params": False, "params/new": b"1\n"}


def test_a_failed_write_keeps_the_old_file(tmp_path):
    write_json(tmp_path / "result.json", 1)
    with pytest.raises(OSError, match="full"), staged(tmp_path / "result.json") as draft:
        draft.write_text("2")
        raise OSError("full")
    assert contents(tmp_path) == {"result.json": b"1\n"}
