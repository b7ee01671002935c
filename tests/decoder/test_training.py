import jax
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import KEY, fast_model, random_tokens
from trace_jax.decoder import next_event_loss
from trace_jax.decoder.rows import cut_into_rows
from trace_jax.errors import TrainingDivergedError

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


def test_rows_predict_each_event_once():
    sequences = [random_tokens(length, 8, length) for length in (0, 1, 2, 9, 10, 17, 30)]
    rows = cut_into_rows(DECODER, sequences, "training")
    targets = [row[1 : count + 1] for row, count in zip(*rows, strict=True)]
    np.testing.assert_array_equal(np.concatenate(targets), np.concatenate([x[1:] for x in sequences]))


@pytest.mark.parametrize(("sequences", "message"), [([[0, 8]], "id 8"), ([[0], [1]], "two or more events")])
def test_unusable_data_is_refused(sequences, message):
    with pytest.raises(ValueError, match=message):
        tj.train_decoder(DECODER, KEY, sequences, [[0, 1]], tj.TrainingPlan(1))
