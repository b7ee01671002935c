import dataclasses

import numpy as np
import pandas as pd
import pytest

from trace_jax.logs import EventLog, read_known_edges, read_links, read_log, read_prior
from trace_jax.logs.times import ORDER_ONLY
from trace_jax.terminal.errors import InputError

NAMES = ["007", "NA", "café", "fan"]
LOG = EventLog(np.zeros(3, np.int32), np.arange(4), ["x"], ["1", "2", "10"])


@pytest.mark.parametrize(
    "text",
    [
        "cause,effect,rule\n007,NA,forbidden\nfan,café,required\n",
        "007,NA,forbidden\nfan,café,required\n",
        "a,b,c\n007,NA,forbidden\nfan,café,required\n007,NA,forbidden\n",
        "Our rules\nRule;Why;Effect;Cause\nForbidden;;NA;007\n;;;\nREQUIRED;seen; cafe\u0301 ;fan\n",
    ],
)
def test_forms_of_one_prior(write, text):
    forbidden, required = read_prior(write(text), NAMES)
    assert (forbidden.tolist(), required.tolist()) == ([[0, 1]], [[3, 2]])


def test_a_prior_with_no_rows_is_empty(write):
    assert [edges.shape for edges in read_prior(write("cause,effect,rule\n"), NAMES)] == [(0, 2), (0, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cause,effect,rule\nfan,NA,forbidden\n\nfan,NA,required\n", "Line 4 of the prior .* required, but"),
        ("cause,effect,rule\nfan,NA,maybe\n", "Line 2 .* 'maybe'"),
        ("cause,effect,rule\nfan,,required\n", "Line 2 .* empty"),
        ("cause,effect,rule\nfan,NA\n", "prior .* Line 2 .* fewer cells"),
        ("cause,effect,rule\n7,NA,required\n", "Line 2 .* '7', but the log has '007'"),
        ("Fan,NA,required\n", "first row .* 'Fan', but the log has 'fan'"),
        ("cause,effect,rule\nx,y,required\n", "names no event type of the log"),
        ("cause,effect\nfan,NA\n", "header cause,effect,rule"),
        ("effect,why,rule\nfan,NA,required\n", "header cause,effect,rule"),
        ("fan,NA\nNA,fan,required\n", "first lines have fewer cells"),
    ],
)
def test_bad_priors_name_their_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_prior(write(text), NAMES)


def test_types_that_the_log_lacks_are_reported(write):
    with pytest.warns(UserWarning, match="1 of the 3 rows .* 'pump'"):
        assert read_known_edges(write("pump,fan\nfan,NA\nNA,fan\n"), NAMES).tolist() == [[1, 3], [3, 1]]


def test_known_edges_from_a_frame():
    assert read_known_edges(pd.DataFrame([["fan", "007"]]), NAMES).tolist() == [[3, 0]]


@pytest.mark.parametrize("text", ["cause,effect,rule\nfan,NA,forbidden\n", "0,1,0\n0,0,1\n0,0,0\n"])
def test_a_prior_or_a_matrix_is_not_taken_for_known_edges(write, text):
    with pytest.raises(InputError, match="known edges file cannot be used"):
        read_known_edges(write(text), ["0", "1", *NAMES])


@pytest.mark.parametrize("header", ["device_a,device_b\n", "left,right\n", ""])
def test_links_keep_devices_with_no_events(write, header):
    links = read_links(write(header + "hub,quiet\n10,1\n1,10\n2,2\nhub,2\n"), LOG)
    assert links.tolist() == [[0, 2], [1, 3], [3, 4]]


def test_links_must_fit_the_log(write):
    with pytest.raises(InputError, match="names no sequence of the log"):
        read_links(write("a,b\nx,y\n"), LOG)
    with pytest.raises(InputError, match="year first"):
        read_links(write("1,2\n"), dataclasses.replace(LOG, time_unit=ORDER_ONLY))


def test_public_tables_are_read_whole(public_logs):
    folder = public_logs / "alarms_simulated"
    log = read_log(folder / "events.csv")
    edges = read_known_edges(folder / "true_graph.csv", log.event_names)
    listed = (folder / "true_graph.csv").read_text().split()[1:]
    assert {f"{log.event_names[cause]},{log.event_names[effect]}" for cause, effect in edges} == set(listed)
    assert [len(edges) for edges in read_prior(folder / "prior.csv", log.event_names)] == [115, 2]
    assert len(read_links(folder / "topology.csv", log)) == 166
