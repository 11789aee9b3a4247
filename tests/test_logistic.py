"""LogisticSGD: its rule, its optimum and its probabilities."""

import numpy as np
import pytest
from helpers import assert_close, binary_and_multiclass, each_kind_of_eta, make_data
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.special import expit, log_expit, log_softmax
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import log_loss

from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron


def with_weights(weights, backend):
    model = LogisticSGD(eta=0.01, backend=backend)
    model.w_ = weights
    return model


@binary_and_multiclass
@pytest.mark.parametrize("l2", [0.0, 0.05])
def test_weights_and_probabilities_equal_scikit_learn(n_classes, l2, backend):
    X, y = make_data(n_classes=n_classes)
    ours = LogisticSGD(0.1, 5, shuffle=False, init="zeros", l2=l2, backend=backend).fit(X, y)
    theirs = SGDClassifier(
        "log_loss",
        alpha=l2,
        learning_rate="constant",
        eta0=0.1,
        max_iter=5,
        tol=None,
        shuffle=False,
    ).fit(X, y)
    assert_close(ours.coef_, theirs.coef_)
    assert_close(ours.intercept_, theirs.intercept_)
    assert_close(ours.predict_proba(X), theirs.predict_proba(X))
    assert_close(ours.predict_log_proba(X), theirs.predict_log_proba(X))


def test_whole_batches_end_at_the_penalised_maximum_likelihood(backend):
    X, y = make_data()
    ours = LogisticSGD(0.05, 200, batch_size=None, l2=0.05, backend=backend).fit(X, y)
    errors = (y == ours.classes_[1]) - 1 / (1 + np.exp(-X @ ours.coef_[0] - ours.intercept_))
    assert_close(X.T @ errors / len(y), 0.05 * ours.coef_[0], 1e-7)
    assert_close(errors.mean(), 0.0, 1e-7)


def test_default_probabilities_are_nearly_the_best_a_line_can_give():
    X, y = make_data(2000, 5, noise=2.0)
    ours, theirs = LogisticSGD(random_state=0).fit(X, y), LogisticRegression().fit(X, y)
    assert log_loss(y, ours.predict_proba(X)) < 1.02 * log_loss(y, theirs.predict_proba(X))


def test_cost_stays_exact_over_a_long_batch(backend):
    X, y = make_data(5000, noise=3.0)
    model = with_weights([0.1, 0.2, -0.3, 0.0, 0.1], backend)
    expected = log_loss(y, model.predict_proba(X))
    model.batch_size = None
    assert_close(model.partial_fit(X, 2 * y - 1).cost_, [expected])


@each_kind_of_eta
@binary_and_multiclass
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_probabilities_sum_to_one_and_agree_with_predict(eta, n_classes, store, backend):
    X, y = make_data(n_classes=n_classes)
    model = LogisticSGD(eta, 2, random_state=0, backend=backend).fit(X, y)
    probabilities = model.predict_proba(store(X))
    assert probabilities.shape == (len(y), n_classes)
    assert_close(probabilities.sum(axis=1), np.ones(len(y)))
    assert_array_equal(probabilities.argmax(axis=1), model.predict(X))
    assert_close(model.predict_proba(X[0]), probabilities[0])


@pytest.mark.parametrize("multiclass", ["ovr", "softmax"])
@pytest.mark.parametrize(
    "biases", [[0.0], [1e-20], [-1e-20], [50.0, 60.0, 55.0], [800.0, 900.0, 900.0], [0, 0, 1e-18]]
)
def test_the_most_probable_class_is_the_predicted_one(multiclass, biases, backend):
    model = LogisticSGD(multiclass=multiclass, backend=backend)
    model.w_ = np.column_stack([biases, np.zeros(len(biases))])
    for X in [np.zeros((1, 1))] * 2 + [np.zeros((100_000, 1))]:
        for p in model.predict_proba(X), model.predict_log_proba(X):
            assert_array_equal(model.classes_[p.argmax(axis=1)], model.predict(X))


def test_probabilities_follow_the_rule_that_trained_the_model(backend):
    X, y = make_data(n_classes=3)
    model = LogisticSGD(n_iter=2, backend=backend).fit(X, y).set_params(multiclass="ovr")
    assert_close(model.predict_log_proba(X), log_softmax(model.net_input(X), axis=1))
    assert_close(model.predict_proba(X), np.exp(model.predict_log_proba(X)))


def test_activation_is_the_sigmoid_without_overflow():
    z = np.array([-1e300, -800.0, -30.0, -1.0, 0.0, 1.0, 800.0, 1e300])
    np.testing.assert_allclose(LogisticSGD().activation(z), expit(z), rtol=1e-12)


def test_tiny_probabilities_keep_their_digits(backend):
    z = np.array([-5000.0, -690.0, -50.0, 0.0, 50.0, 400.0, 5000.0])
    model = with_weights([0.0, 1.0], backend)
    both = np.column_stack([-z, z])
    np.testing.assert_allclose(model.predict_proba(z[:, None]), expit(both), rtol=1e-12)
    assert_close(model.predict_log_proba(z[:, None]), log_expit(both))


def test_probabilities_survive_when_every_sigmoid_underflows(backend):
    biases = np.array([-1000.0, -1001.0, -3000.0])
    model = with_weights(np.column_stack([biases, np.zeros(3)]), backend)
    assert_close(model.predict_log_proba([[0.0]]), [log_softmax(biases)])
    assert_close(model.predict_proba([[0.0]]), [np.exp(log_softmax(biases))])


def test_confident_mistake_costs_its_score_and_takes_a_full_step(backend):
    model = with_weights([0.0, 1000.0], backend).partial_fit([5.0], -1)
    assert_close(model.cost_, [5000.0])
    assert_close(model.w_, [-0.01, 1000.0 - 0.05])


@pytest.mark.parametrize("learner", [Perceptron, AdalineGD, AdalineSGD])
def test_other_learners_claim_no_probabilities(learner):
    assert not hasattr(learner(), "predict_proba")
