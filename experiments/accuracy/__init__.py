"""The parts of compare.py: the default `fit` and `discover` beside the baselines that a sceptic would try."""
