import gzip

import pytest

from trace_jax.logs import read_log


@pytest.fixture
def write(tmp_path):
    def write(content, name="log.csv"):
        content = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return tmp_path / name

    return write


@pytest.fixture
def spell():
    """A log as each sequence's event names."""

    def spell(log):
        sequences = zip(log.sequence_names, log.sequences, strict=True)
        return {name: [log.event_names[token] for token in tokens] for name, tokens in sequences}

    return spell


@pytest.fixture
def read(write, spell):
    return lambda content, name="log.csv", **options: spell(read_log(write(content, name), **options))
