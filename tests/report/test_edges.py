import numpy as np

from trace_jax import CMIResult
from trace_jax.logs import Columns, EventLog
from trace_jax.report.edges import named_edges, write_edges


def test_edges_carry_names_and_directions_and_run_no_formula(tmp_path):
    names = ["=SUM(1)", "b, c", "007"]
    log = EventLog([np.array([0, 1, 2])], [np.array([1, 2, 2])], ["@x"], names, Columns("s", "e", "t"))
    cmi = np.array([[0.5, 0.25], [1.0, 0], [0, 0]])
    result = CMIResult(cmi, cmi > 0, np.array([[1, -1], [1, 0], [0, 0]]), 0 * cmi)
    edges = list(named_edges(log, [result], 0.05))
    assert edges[0].cause == "=SUM(1)"

    write_edges(tmp_path / "edges.csv", edges)
    assert (tmp_path / "edges.csv").read_text().splitlines() == [
        "sequence,cause_position,effect_position,cause,effect,lag,cmi,direction",
        "'@x,0,1,'=SUM(1),\"b, c\",1,0.5,promotes",
        "'@x,0,2,'=SUM(1),007,2,0.25,inhibits",
        '\'@x,1,2,"b, c",007,1,1,together',
    ]
