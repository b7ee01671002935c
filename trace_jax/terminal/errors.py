"""The errors that name a cause which the user can remove. Commands print them without a traceback."""


class TraceError(Exception):
    """Base of every error that trace-jax raises on purpose."""


class InputError(TraceError, ValueError):
    """An argument, a log or a saved model cannot be used."""


class MissingFileError(TraceError, FileNotFoundError):
    """A log or a saved model is not where the user said."""


class TrainingDivergedError(TraceError, FloatingPointError):
    """The loss became NaN or infinite."""
