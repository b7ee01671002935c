import os
from pathlib import Path

import jax
import pytest

# Two devices, so that every test of score_sequences also tests its sharding.
jax.config.update("jax_num_cpu_devices", 2)
# Users turn this on for their own code, and then it holds for ours.
jax.config.update("jax_numpy_rank_promotion", "raise")
# Compiling takes most of the tests' time, also in the processes that they start.
jax.config.update("jax_disable_most_optimizations", True)
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=2, help="at how many seeded moments each command is killed")
    parser.addoption("--require-browser", action="store_true", help="fail, and do not skip, if there is no Chromium")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["TRACE_JAX_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def public_logs():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public logs are not beside the checkout")
    return folder
