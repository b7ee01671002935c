"""The shared examples of real tools' exports, and the public raw logs with their publishers' templates."""

import json

import numpy as np
import pandas as pd
import pytest

from trace_jax.logs import read_log
from trace_jax.terminal.errors import InputError


def as_keywords(options):
    flags = [at for at, word in enumerate(options) if word.startswith("--")]
    return {options[at][2:].replace("-", "_"): (options[at + 1 :] or [True])[0] for at in flags}


def test_each_export_gives_its_result(public_logs, subtests):
    folder = public_logs.with_name("exports")
    for case in json.loads((folder / "cases.json").read_text(encoding="utf-8")):
        with subtests.test(case["file"]):
            log, expected = read_log(folder / case["file"], **as_keywords(case["options"])), case["expected"]
            found = {
                "num_events": log.num_events,
                "num_sequences": len(log.sequence_names),
                "num_event_types": len(log.event_names),
                "first_sequence": [log.event_names[event] for event in log.sequences[0]],
                "span_seconds": np.ptp(log.times),
            }
            assert {name: found.get(name, value) for name, value in expected.items()} == expected
            if "without_options" in case:
                with pytest.raises(InputError, match="|".join(case["options"][::2])):
                    read_log(folder / case["file"])


@pytest.mark.parametrize("name", ["HDFS", "Hadoop", "Spark", "Zookeeper"])
def test_raw_lines_are_grouped_as_their_publishers_do(public_logs, name):
    path = public_logs / "raw_logs" / f"{name}.log"
    assert read_log(path).time_origin[:4] in ("2008", "2015", "2017")
    lines = pd.read_csv(path.with_suffix(".templates.csv")).assign(ours=read_log(path, time_column="").events)
    sizes = (lines.groupby(keys).LineId.transform("size") for keys in ("ours", "EventId", ["ours", "EventId"]))
    share = (np.ptp(list(sizes), axis=0) == 0).mean()
    print(name, share)
    assert share >= 0.9
