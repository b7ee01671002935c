"""What scoring a log gives, with either model."""

from typing import NamedTuple

import numpy as np

from trace_jax.graphs.findings import ScoredPairs
from trace_jax.graphs.noise import AT_MARGIN, Threshold
from trace_jax.graphs.type_graph import NO_PAIRS, Evidence, blank_evidence


class Findings(NamedTuple):
    threshold: Threshold
    pairs: ScoredPairs
    evidence: Evidence
    ties: Evidence


NOTHING = Findings(
    AT_MARGIN,
    ScoredPairs(*(np.zeros(0, dtype) for dtype in (np.int64, np.int64, np.float32, np.int8, np.float32))),
    blank_evidence(*NO_PAIRS.T),
    blank_evidence(*NO_PAIRS.T),
)
