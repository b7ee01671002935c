import numpy as np
import pytest

from trace_jax.logs import read_log
from trace_jax.terminal.errors import InputError


def test_an_end_column_gives_durations_in_the_order_of_the_events(write):
    path = write("event,time,until\nb,2024-01-31 10:00:05,\na,2024-01-31 10:00:00,2024-01-31 10:00:01.5\n")
    log = read_log(path, end_column="until")
    np.testing.assert_equal(log.durations, [1.5, np.nan])
    assert log.head(1).durations.tolist() == [1.5]
    assert log.fingerprint() != read_log(path).fingerprint()
    with pytest.raises(InputError, match=r"Line 3 .* before its start"):
        read_log(write("event,time,until\na,1,2\nb,5,4\n"), end_column="until")
