import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pytest

from trace_jax.terminal.exits import plain_errors

INTERRUPTED_IN_A_CALLBACK = """
import gc, signal, time
from trace_jax.terminal.exits import plain_errors

def interrupt(*_):
    gc.callbacks.clear()
    signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
with plain_errors():
    gc.callbacks.append(interrupt)
    gc.collect()
    for _ in range(3000):
        time.sleep(0.01)
"""


def test_ctrl_c_is_not_lost_in_a_garbage_collection():
    result = subprocess.run([sys.executable, "-c", INTERRUPTED_IN_A_CALLBACK], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "Interrupted.\n")


@pytest.mark.parametrize("allocate", [np.ones, jnp.ones])
def test_a_lack_of_memory_gets_a_message(allocate, capsys):
    with pytest.raises(SystemExit), plain_errors():
        np.asarray(allocate(10**15))
    assert "not enough memory" in capsys.readouterr().err


def test_a_bug_keeps_its_traceback():
    with pytest.raises(RuntimeError, match="a bug"), plain_errors():
        raise RuntimeError("a bug")


def test_a_closed_pipe_is_no_error_and_the_work_goes_on(tmp_path):
    script = "with plain_errors():\n print('a\\n' * 10**6)\n open('done', 'w').close()"
    command = [sys.executable, "-c", f"from trace_jax.terminal.exits import plain_errors\n{script}"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert (tmp_path / "done").exists()
