"""The river adapter, by river's own checks and against partial_fit."""

import pytest
from helpers import each_online_learner, make_data, pickled
from numpy.testing import assert_allclose
from river import checks, datasets, evaluate, metrics, preprocessing

from linclass import AdalineGD, LogisticSGD, Perceptron
from linclass.river import Classifier


def make_rows(n_rows=30):
    return [dict(zip("abcd", row, strict=True)) for row in make_data(n_rows)[0].tolist()]


@each_online_learner
def test_rivers_own_checks(learner):
    checks.check_estimator(Classifier(learner()))


@each_online_learner
@pytest.mark.parametrize(("dataset", "least"), [("Phishing", 0.85), ("ImageSegments", 0.8)])
def test_progressive_validation_from_before_the_first_row(learner, dataset, least):
    rows = getattr(datasets, dataset)()
    score = evaluate.progressive_val_score(rows, Classifier(learner()), metrics.Accuracy())
    assert score.get() > least


def test_probabilities_in_a_pipeline():
    pipeline = preprocessing.StandardScaler() | Classifier(LogisticSGD())
    score = evaluate.progressive_val_score(datasets.Phishing(), pipeline, metrics.LogLoss())
    assert score.get() < 0.35


@each_online_learner
@pytest.mark.parametrize(
    "labels", [("ham", "spam"), ("spam", "ham"), (0, 2), (True, False)], ids=str
)
def test_no_row_is_lost_before_the_second_label(learner, labels):
    options = {"class_weight": {labels[0]: 3.0}}
    model, expected = Classifier(learner(**options)), learner(**options)
    for x, y in zip(make_rows(), [labels[0]] * 10 + [*labels] * 10, strict=True):
        model.learn_one(x, y, w=0.5)
        expected.partial_fit(x, y, labels, 0.5)
    assert_allclose(model.estimator.w_, expected.w_)
    assert model.estimator.get_params() == expected.get_params()
    assert type(model.predict_one(x)) is type(labels[0])


def test_it_predicts_what_little_it_knows_at_first():
    model, x = Classifier(LogisticSGD()), {"a": 1.0}
    assert (model.predict_one(x), model.predict_proba_one(x)) == (None, {})
    model.learn_one(x, "ham")
    assert (model.predict_one(x), model.predict_proba_one(x)) == ("ham", {"ham": 1.0})


@pytest.mark.parametrize("n_seen", [0, 1, 2])
@pytest.mark.parametrize(("x", "y"), [({"a": None}, 7), ({"a": 1}, 0.5)], ids=["row", "label"])
def test_a_refused_row_leaves_no_trace(n_seen, x, y):
    model, rows = Classifier(LogisticSGD()), make_rows()
    for label in range(n_seen):
        model.learn_one(rows[label], label)
    expected = pickled(model)
    with pytest.raises(ValueError, match=r"missing|continuous"):
        model.learn_one(x, y)
    for each in model, expected:
        for label in range(3):
            each.learn_one(rows[label], label)
    assert model.predict_proba_one(rows[9]) == expected.predict_proba_one(rows[9])


def test_a_fitted_estimator_carries_on_and_its_clone_starts_afresh():
    rows = make_rows()
    estimator = LogisticSGD(l2=0.01).fit(rows, ["ham", "spam"] * 15)
    model = Classifier(estimator)
    assert model.predict_one(rows[0]) == estimator.predict(rows[0])
    model.learn_one(rows[0], "eggs")
    assert estimator.classes_.tolist() == ["eggs", "ham", "spam"]
    assert (model.clone().predict_one(rows[0]), model.clone().estimator.l2) == (None, 0.01)


def test_what_it_cannot_do_is_said():
    with pytest.raises(TypeError, match="a row at a time"):
        Classifier(AdalineGD())
    with pytest.raises(NotImplementedError, match="LogisticSGD"):
        Classifier(Perceptron()).predict_proba_one({})
