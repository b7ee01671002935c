"""Time to a given validation loss: `train_decoder` against the same Llama in PyTorch with AdamW."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import torch

from speed.timing import Measure, timed_once
from speed.torch_llama import fresh_twin, torch_device
from speed.workload import BATCH_SIZE, Workload
from trace_jax.decoder.steps import DECAY_SHARE

PEER_RATES = (0.004, 0.01, 0.025)
TUNING_SHARE = 0.25
PEER_WARMUP_SHARE = 0.1
SHARES_OF_THE_STEPS = (0.625, 0.75, 0.875, 1.0, 1.4, 2.0)


def training(work: Workload) -> Iterator[Measure]:
    """The target is PyTorch's loss at the rate that won a shorter trial. Ours gets longer runs until one reaches it."""
    steps = work.sizes.training_steps
    trial_steps = math.ceil(TUNING_SHARE * steps)
    trials = [peer_loss(work, rate, trial_steps) for rate in PEER_RATES]
    for rate, loss in zip(PEER_RATES, trials, strict=True):
        yield Measure(f"PyTorch's trial, {trial_steps} steps at a rate of {rate}: validation loss", loss, "nats")
    their_seconds, target = timed_once(lambda: peer_loss(work, PEER_RATES[np.nanargmin(trials)], steps))
    yield Measure(f"PyTorch, {steps} steps: validation loss", target, "nats")
    yield Measure(f"PyTorch, {steps} steps: time", their_seconds, "s")

    for share in SHARES_OF_THE_STEPS:
        train = functools.partial(work.train, math.ceil(share * steps))
        jax.clear_caches()
        cold_seconds, trained = timed_once(train)
        if trained.validation_loss <= target:
            break
    yield Measure(f"ours, {trained.step} steps: validation loss", trained.validation_loss, "nats", f"≤ {target:.4g}")
    if trained.validation_loss <= target:
        yield Measure("time to that loss, compilation included", their_seconds / cold_seconds, "× the speed", "≥ 2.5")
        yield Measure("time to that loss, compiled", their_seconds / timed_once(train)[0], "× the speed", "≥ 2.5")


def peer_loss(work: Workload, rate: float, steps: int) -> float:
    """One pass with fused AdamW, clipped gradients, a warm-up and the same linear decay as ours."""
    model = fresh_twin(work.small_decoder)
    sequences, validation = (torch.tensor(part, dtype=torch.long).to(torch_device()) for part in work.training_data)
    optimizer = torch.optim.AdamW(model.parameters(), rate, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (PEER_WARMUP_SHARE * steps), 1, (steps - step) / (DECAY_SHARE * steps))
    )

    def loss(batch: Any) -> Any:
        return torch.nn.functional.cross_entropy(model(batch[:, :-1]).logits.flatten(0, 1), batch[:, 1:].flatten())

    for batch in sequences.split(BATCH_SIZE)[:steps]:
        loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    with torch.inference_mode():
        return float(loss(validation))
