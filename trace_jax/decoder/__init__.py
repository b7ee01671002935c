"""The Flax decoder, its training and its checkpoints."""

from trace_jax.decoder.checkpoints import load_pretrained, save_pretrained
from trace_jax.decoder.lag_decoder import LagDecoder
from trace_jax.decoder.model import Decoder
from trace_jax.decoder.steps import TrainingPlan
from trace_jax.decoder.training import Trained, next_event_loss, train_decoder

__all__ = [
    "Decoder",
    "LagDecoder",
    "Trained",
    "TrainingPlan",
    "load_pretrained",
    "next_event_loss",
    "save_pretrained",
    "train_decoder",
]
