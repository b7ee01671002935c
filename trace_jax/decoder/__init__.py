"""The Flax decoder, its training and its checkpoints."""

from trace_jax.decoder.checkpoints import load_pretrained, save_pretrained
from trace_jax.decoder.model import Decoder
from trace_jax.decoder.training import Trained, TrainingPlan, next_event_loss, train_decoder

__all__ = [
    "Decoder",
    "Trained",
    "TrainingPlan",
    "load_pretrained",
    "next_event_loss",
    "save_pretrained",
    "train_decoder",
]
