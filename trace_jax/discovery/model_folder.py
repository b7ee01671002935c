"""What `fit` returns, and its folder: a saved decoder with the log's vocabulary and, if chosen, the rates."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trace_jax.cmi.protocol import Params
from trace_jax.decoder.checkpoints import DESCRIPTION, load_pretrained, write_decoder
from trace_jax.decoder.steps import AnyDecoder
from trace_jax.errors import InputError
from trace_jax.files import DAMAGE, read_json, staged_files
from trace_jax.rates import Rates, RatesFit

RATES = "rates.npz"


class Fit(NamedTuple):
    """A model of a log. The decoder's loss, and that of the event frequencies alone, are on held-out events.

    Attributes:
        learned: whether the decoder predicts clearly better than the frequencies.
        history: the step and the held-out loss of each evaluation.
        event_names: the name of each of the decoder's ids.
        rates: the model of when events happen, if that is the one that `discover` should use.
        why: the reason for that choice.
    """

    decoder: AnyDecoder
    params: Params
    validation_loss: float
    frequency_loss: float
    learned: bool
    history: list[list[float]]
    event_names: list[str]
    time_unit: str | None = None
    rates: RatesFit | None = None
    why: str = ""

    def describe(self) -> dict[str, Any]:
        return describe_fit(self.rates or self, self.why)


def describe_fit(model: Fit | RatesFit, why: str) -> dict[str, Any]:
    """The "fit" of summary.json."""
    measures = {name: getattr(model, name) for name in ("validation_loss", "frequency_loss", "learned")}
    if isinstance(model, Fit):
        return {"model": "order", "why": why, **measures, "history": model.history}
    return {"model": "rates", "why": why, **measures, "max_delay": float(model.rates.bin_ends[-1])}


def save_fit(folder: Path, fitted: Fit) -> None:
    """The caller holds the folder's claim."""
    about = {name: value for name, value in fitted._asdict().items() if name not in ("decoder", "params")}
    about["rates"] = fitted.rates and dict(zip(RatesFit._fields[1:], fitted.rates[1:], strict=True))
    with staged_files(folder, last=DESCRIPTION) as draft:
        if fitted.rates:
            np.savez(draft / RATES, **fitted.rates.rates._asdict())
        write_decoder(draft, fitted.decoder, fitted.params, {"fit": about})


def load_fit(folder: str | os.PathLike[str]) -> Fit | tuple[AnyDecoder, Params]:
    """Opens a folder that `fit` wrote. Any other model has no names, and comes back as from `load_pretrained`."""
    decoder, params = load_pretrained(folder)
    description = Path(folder) / DESCRIPTION
    about = read_json(description).get("fit") if description.exists() else None
    if about is None:
        return decoder, params
    try:
        if about["rates"]:
            with np.load(Path(folder) / RATES) as stored:
                about["rates"] = RatesFit(Rates(**stored), **about["rates"])
        fitted = Fit(decoder, params, **about)
        if len(set(fitted.event_names)) != decoder.vocab_size:
            raise ValueError("its event names do not match its size")
    except DAMAGE as error:
        raise InputError(f"The model in {folder} cannot be opened: {error}") from error
    return fitted
