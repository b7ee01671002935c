"""Which types act on which, and after what delay. Both models use this: one on the log's clock, one on its steps.

    rate(type e, sequence s, time t) = background(e, s, t) + Σ_{recent events j} kernel(type of j → e, t - t_j)

docs/graph.md has the method.
"""
