import chex
import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest

import trace_jax as tj
from tiny_models import KEY, fast_model, random_tokens
from trace_jax.decoder import next_event_loss, training
from trace_jax.decoder.rows import cut_events
from trace_jax.terminal.errors import TrainingDivergedError

DECODER = tj.Decoder(8, width=16, num_layers=1, mlp_width=16, window=8)


def test_learns_a_chain_down_to_its_entropy():
    rng = np.random.default_rng(0)
    # Each step adds 1 or 2, so the entropy is ln 2.
    chains = [rng.integers(1, 3, length).cumsum() % 8 for length in rng.integers(1, 30, 600)]
    trained = tj.train_decoder(DECODER, KEY, chains[100:], chains[:100], tj.TrainingPlan(150))
    assert trained.validation_loss == pytest.approx(np.log(2), abs=0.03)
    assert next_event_loss(DECODER, trained.params, chains[:100]) == pytest.approx(trained.validation_loss)


def test_keeps_the_best_parameters_while_it_memorises_noise():
    noise = random_tokens((40, 9), 8)
    plan = tj.TrainingPlan(400, batch_size=8, num_evaluations=40, patience=3)
    trained = tj.train_decoder(DECODER, KEY, noise[:8], noise[8:], plan)
    assert trained.step < 100
    last = tj.train_decoder(DECODER, KEY, noise[:8], noise[8:], tj.TrainingPlan(400, batch_size=8, num_evaluations=1))
    assert next_event_loss(DECODER, trained.params, noise[8:]) < last.validation_loss - 1


def test_stops_on_nan():
    noise = random_tokens((8, 9), 8)
    with pytest.raises(TrainingDivergedError, match="nan by step 20"):
        tj.train_decoder(DECODER, KEY, noise, noise, tj.TrainingPlan(1000, learning_rate=1e30))


def test_the_loss_is_the_mean_over_real_events():
    decoder, params = fast_model("decoder")
    sequences = [random_tokens(length, 11) for length in (1, 3, 12)]
    log_probs = [jax.nn.log_softmax(decoder(params, x))[np.arange(len(x) - 1), x[1:]] for x in sequences]
    assert next_event_loss(decoder, params, sequences) == pytest.approx(-np.concatenate(log_probs).mean(), rel=1e-5)


@pytest.mark.parametrize("overlap", [0, 3])
def test_rows_predict_each_event_once_and_with_its_context(overlap):
    starts = np.cumsum([0, 0, 1, 2, 9, 10, 14, 15, 17, 30])
    rows = cut_events(np.arange(starts[-1]), starts, 8, overlap)
    np.testing.assert_array_equal(rows.targets, np.setdiff1d(np.arange(starts[-1]), starts))
    row, column = np.nonzero(rows.is_target)
    np.testing.assert_array_equal(rows.origin[row] + column + 1, rows.targets)
    assert ((column >= overlap) | np.isin(rows.origin[row], starts)).all()


def test_goes_on_from_a_checkpoint_to_the_same_parameters(tmp_path, monkeypatch):
    noise, plan = random_tokens((40, 9), 8), tj.TrainingPlan(100, batch_size=7, averaged=True)
    arguments = DECODER, KEY, noise[:30], noise[30:], plan
    whole, take_steps, calls = tj.train_decoder(*arguments), training.take_steps, []

    def interrupted_once(*step_arguments):
        calls.append(None)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return take_steps(*step_arguments)

    monkeypatch.setattr(training.Checkpoints, "is_due", lambda *_: True)
    monkeypatch.setattr(training, "take_steps", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        tj.train_decoder(*arguments, checkpoint=tmp_path / "steps")
    chex.assert_trees_all_equal(tj.train_decoder(*arguments, checkpoint=tmp_path / "steps"), whole)
    assert len(calls) == 5 + 1
    with pytest.raises(ValueError, match="checkpoint of another training"):
        tj.train_decoder(DECODER, KEY, noise[10:], noise[:10], plan, checkpoint=tmp_path / "steps")

    monkeypatch.setattr(training, "device_mesh", lambda: jax.sharding.Mesh(jax.devices()[:1], ("data",)))
    np.testing.assert_allclose(tj.train_decoder(*arguments).history, whole.history, rtol=1e-3)


def test_starts_from_given_parameters_and_goes_on_to_more_steps_from_plain_orbax_files(tmp_path):
    chains, folder = (np.arange(40)[:, None] + np.arange(9)) % 8, str(tmp_path / "steps")
    start = jax.tree.map(lambda leaf: leaf / 2, DECODER.init(KEY))

    def train(num_steps, rate=0.01):
        plan = tj.TrainingPlan(num_steps, 8, rate, rate, rate, num_evaluations=1)
        return tj.train_decoder(DECODER, KEY, chains, chains, plan, params=start, checkpoint=folder if rate else None)

    chex.assert_trees_all_close(train(10, rate=0.0).params, start)
    short, longer = train(10), train(30)
    assert longer.history[0] == short.history[0] and longer.validation_loss < short.validation_loss
    with ocp.CheckpointManager(folder) as manager:
        assert manager.all_steps() == [30]
        trees = manager.restore(30)
    chex.assert_trees_all_equal(trees["params"], jax.device_get(longer.params))
    assert any("layer_0" in jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(trees["optimizer"]))
    with pytest.raises(ValueError, match=r"Pass variables\['params'\]"):
        tj.save_pretrained(tmp_path / "model", DECODER, {"params": start})


@pytest.mark.parametrize(("sequences", "message"), [([[0, 8]], "id 8"), ([[0], [1]], "two or more events")])
def test_unusable_data_is_refused(sequences, message):
    with pytest.raises(ValueError, match=message):
        tj.train_decoder(DECODER, KEY, sequences, [[0, 1]], tj.TrainingPlan(1))
