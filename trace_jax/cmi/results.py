"""What the estimators return, and its other shapes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from trace_jax.terminal.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

type Names = Sequence[Any] | Mapping[int, Any] | np.ndarray
"""Each event type's name, by its id."""


class CMIResult(NamedTuple):
    """Cell `[p, k - 1]` is the cause at position `p` and the effect at `p + k`. Untested cells hold 0.

    Under `vmap` the fields gain leading axes. Such a result is called stacked.

    Attributes:
        cmi: the conditional mutual information, in nats.
        tested: whether the pair lies inside the sequence, with its cause outside the context.
        sign: +1 where the cause made the effect more likely, -1 where it made it less likely.
        std_error: the Monte-Carlo standard error of `cmi`; infinite with a single particle.
    """

    cmi: Float[Array, "*S L max_lag"]
    tested: Bool[Array, "*S L max_lag"]
    sign: Float[Array, "*S L max_lag"]
    std_error: Float[Array, "*S L max_lag"]

    def dense(self, field: str = "cmi") -> Any:
        """One field as `[..., L, L]`, indexed `[cause, effect]`, with 0 where no pair was tested. It works in `jit`.

        >>> cells = np.array([[1.0, 2.0], [3.0, 0.0], [0.0, 0.0]])
        >>> CMIResult(cells, cells > 0, cells, cells).dense().tolist()
        [[0.0, 1.0, 2.0], [0.0, 0.0, 3.0], [0.0, 0.0, 0.0]]
        """
        if field not in self._fields:
            raise InputError(f"field must be one of {', '.join(self._fields)}, but is {field!r}.")
        cells = getattr(self, field)
        *stack, length, num_lags = cells.shape
        causes, effects = np.ogrid[:length, :length]
        lags = np.where((effects > causes) & (effects - causes <= num_lags), effects - causes, 0)
        padded = cells.__array_namespace__().pad(cells, [(0, 0)] * (len(stack) + 1) + [(1, 0)])
        return padded[..., causes, lags]

    def to_frame(self, tokens: Int[ArrayLike, "*S L"], names: Names | None = None) -> "pd.DataFrame":
        """One row for each tested pair. A stacked result gains the column `sequence`, its place in the stack."""
        import pandas as pd

        tokens, tested = np.asarray(tokens), np.asarray(self.tested)
        if tokens.shape != tested.shape[:-1]:
            raise InputError(f"This result is of tokens of shape {tested.shape[:-1]}, but these have {tokens.shape}.")
        *stack, causes, steps = np.nonzero(tested)
        effects = causes + steps + 1
        columns = {"sequence": np.ravel_multi_index(stack, tested.shape[:-2])} if stack else {}
        columns |= {"cause_position": causes, "effect_position": effects, "lag": steps + 1}
        columns |= {"cause": named(tokens[*stack, causes], names), "effect": named(tokens[*stack, effects], names)}
        fields = {name: np.asarray(getattr(self, name))[tested] for name in ("cmi", "sign", "std_error")}
        return pd.DataFrame(columns | fields)


def named(ids: Int[np.ndarray, " n"], names: Names | None) -> Any:
    if names is None:
        return ids
    try:
        return [names[event] for event in ids.tolist()]
    except (LookupError, TypeError) as error:
        raise InputError(f"names must hold a name for each event id, and the ids go up to {ids.max()}.") from error
