"""One synthetic world with its data, its truth, its model and its scores, each made on first use and kept."""

import dataclasses
import functools
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, Literal

import filelock
import jax
import jax.numpy as jnp
import numpy as np

import trace_jax as tj
from common.event_logs import as_event_log
from common.presets import Preset
from common.store import entry_name, kept_json, kept_scores
from trace_jax import graphs, synthetic
from trace_jax.cmi.engine import memory
from trace_jax.cmi.engine.cores import num_cores
from trace_jax.decoder import next_event_loss
from trace_jax.storage.cache import cache_folder
from trace_jax.storage.files import discard, read_json, write_json

type Split = Literal["validation", "test"]
Scored = tuple[np.ndarray, list[tj.CMIResult], list[np.ndarray]]

LENGTH = 64
CONTEXT = 6
# At once. Each takes up to a gigabyte.
MAX_WORLDS = 4


@dataclasses.dataclass(frozen=True)
class WorldSpec:
    """The paper's world unless told otherwise. With `redundancy=None` the scale stays at `make_world`'s 3.2."""

    vocab_size: int = 1000
    seed: int = 0
    horizon: int = 6
    decay: float = 1.0
    redundancy: float | None = 0.59


class Study:
    """With `exact`, the generator itself stands in for the decoder. `context` is at least 6."""

    def __init__(self, spec: WorldSpec, preset: Preset, *, exact: bool = False, context: int = CONTEXT) -> None:
        self.spec, self.preset, self.exact, self.context = spec, preset, exact, context
        self.world_folder = cache_folder() / "worlds" / entry_name(f"v{spec.vocab_size}-seed{spec.seed}", spec)
        self.model_folder = self.world_folder / ("exact" if exact else entry_name("decoder", preset.recipe))
        self._sequences: dict[Split, np.ndarray] = {}
        self._results: dict[Path, list[tj.CMIResult]] = {}

    def key(self, purpose: str) -> jax.Array:
        """An independent key for each purpose."""
        return jax.random.fold_in(jax.random.key(self.spec.seed), zlib.crc32(purpose.encode()))

    @functools.cached_property
    def world(self) -> synthetic.World:
        spec = self.spec
        world = synthetic.make_world(self.key("world"), spec.vocab_size, horizon=spec.horizon, decay=spec.decay)
        if (target := spec.redundancy) is None:
            return world
        scale = kept_json(
            self.world_folder / "scale.json",
            lambda: float(synthetic.match_redundancy(world, self.key("matching"), target).scale),
        )
        return world._replace(scale=jnp.float32(scale))

    def sequences(self, split: Split) -> np.ndarray:
        if split not in self._sequences:
            self._sequences[split] = self._sample(split, self.preset.num_sequences)
        return self._sequences[split]

    @property
    def needs_training(self) -> bool:
        return not self.exact and not (self.model_folder / "model").exists()

    @property
    def is_scored(self) -> bool:
        return any(self.model_folder.glob("test-*.npz"))

    @functools.cached_property
    def model(self) -> tuple[Any, Any]:
        """The model and its params."""
        if self.exact:
            return synthetic.generator, self.world
        # A second script that needs this decoder waits for the first.
        with filelock.FileLock(self.model_folder / "training.lock"):
            if self.needs_training:
                self._train()
        return tj.load_pretrained(self.model_folder / "model")

    def default_fit(self, num_sequences: int) -> tuple[Path, float]:
        """The folder of what `tj.fit` makes of that many sequences with its defaults, and the seconds that took."""
        folder = self.world_folder / entry_name("default-fit", num_sequences)

        def fit() -> float:
            self._say(f"fitting the default model to {num_sequences:,} sequences")
            log, started = as_event_log(self._sample("training", num_sequences)), time.perf_counter()
            tj.fit(log, folder, seed=self.spec.seed)
            return time.perf_counter() - started

        return folder, kept_json(folder.with_suffix(".json"), fit)

    def fit(self) -> dict[str, float]:
        """The world's scale and redundancy, and how well the model fits the validation sequences."""

        def measure() -> dict[str, float]:
            sequences = self.sequences("validation")
            figures = {
                "scale": float(self.world.scale),
                "redundancy": float(synthetic.redundancy(self.world, sequences)),
            }
            if self.exact:
                return figures | {"excess_loss": 0.0, "epsilon": 0.0}
            loss = next_event_loss(*self.model, sequences)
            excess, relative = synthetic.fit_error(self.world, sequences, loss)
            return figures | {"validation_loss": loss, "excess_loss": excess, "epsilon": relative}

        return kept_json(self.model_folder / f"fit-{self.preset.num_sequences}.json", measure)

    def true_scores(self, split: Split) -> list[tj.CMIResult]:
        """The generator's own KL."""
        return self._kept(
            self.world_folder / f"truth-{split}-{self.preset.num_sequences}.npz",
            lambda: synthetic.true_cmi(self.world, self.key(f"{split} truth"), self.sequences(split), context=CONTEXT),
        )

    def truth(self, split: Split) -> list[np.ndarray]:
        return [graphs.call_pairs(result, graphs.MARGIN) for result in self.true_scores(split)]

    def scores(self, split: Split, count: int | None = None, **options: Any) -> list[tj.CMIResult]:
        """The estimates for a split's first `count` sequences. `options` go to `score_sequences`."""
        path, count, options = self._request(split, count, options)

        def score() -> list[tj.CMIResult]:
            (model, params), sequences = self.model, self.sequences(split)[:count]
            lags = f"lag ≤ {options['max_lag']}" if options["max_lag"] else "every lag"
            self._say(f"scoring {count:,} {split} sequences ({options['intervention']}, {lags})")
            started = time.perf_counter()
            results = tj.score_sequences(model, params, self.key(f"{split} estimate"), sequences, **options)
            write_json(path.with_suffix(".json"), time.perf_counter() - started)
            return results

        return self._kept(path, score)

    def scoring_seconds(self, split: Split, count: int | None = None, **options: Any) -> float:
        """How long those scores took when they were made, compilation included."""
        self.scores(split, count, **options)
        return read_json(self._request(split, count, options)[0].with_suffix(".json"))

    def split(self, split: Split, count: int | None = None, **options: Any) -> Scored:
        """The first three arguments of the functions in `trace_jax.graphs`."""
        return self.sequences(split)[:count], self.scores(split, count, **options), self.truth(split)[:count]

    def readings(self, count: int | None = None, **options: Any) -> graphs.Readings:
        """The test split's estimates beside their true KL."""
        return graphs.pool_readings(self.scores("test", count, **options), self.true_scores("test")[:count])

    def _train(self) -> None:
        recipe = self.preset.recipe
        self._say(f"training on {recipe.num_sequences:,} sequences")
        decoder = recipe.decoder(self.spec.vocab_size)
        data = self._sample("training", recipe.num_sequences), self.sequences("validation")
        checkpoint = self.model_folder / f"training-{self.preset.num_sequences}"
        trained = tj.train_decoder(decoder, self.key("decoder"), *data, recipe.plan, checkpoint=checkpoint)
        tj.save_pretrained(self.model_folder / "model", decoder, trained.params)
        discard(checkpoint)

    def _sample(self, purpose: str, count: int) -> np.ndarray:
        return np.asarray(synthetic.sample_sequences(self.world, self.key(purpose), count, LENGTH))

    def _request(self, split: Split, count: int | None, options: dict[str, Any]) -> tuple[Path, int, dict[str, Any]]:
        """The scores' file, count and options, with the defaults filled in."""
        count = count or self.preset.num_sequences
        defaults: dict[str, Any] = {
            "intervention": "staircase",
            "max_lag": self.spec.horizon,
            "num_particles": self.preset.num_particles,
            "context": CONTEXT,
        }
        options = defaults | options
        return self.model_folder / f"{entry_name(split, count, sorted(options.items()))}.npz", count, options

    def _kept(self, path: Path, compute: Callable[[], list[tj.CMIResult]]) -> list[tj.CMIResult]:
        """A wider context only leaves cells untested, so all contexts share one set of scores."""
        if path not in self._results:
            outside = (np.arange(LENGTH) >= self.context)[:, None]
            stored = kept_scores(path, compute)
            self._results[path] = [tj.CMIResult(*(field * outside for field in result)) for result in stored]
        return self._results[path]

    def _say(self, activity: str) -> None:
        sys.stderr.write(f"V = {self.spec.vocab_size}, seed {self.spec.seed}: {activity}\n")


def side_by_side[Result](measure: Callable[[Study], Result], studies: Sequence[Study]) -> list[Result]:
    """One world for each core of a CPU, since one world's small steps cannot fill several. The longest starts first."""
    if not memory.on_cpu() or jax.local_device_count() > 1:
        return list(map(measure, studies))
    order = sorted(studies, key=lambda study: -study.spec.vocab_size)
    # Its threads are daemons, so Ctrl-C does not wait for a world to finish.
    with ThreadPool(min(num_cores(), MAX_WORLDS)) as pool:
        results = dict(zip(order, pool.map(measure, order, chunksize=1), strict=True))
    return [results[study] for study in studies]
