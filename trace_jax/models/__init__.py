"""The models of a log, and the choice between them. Code outside this package never asks which it holds."""
