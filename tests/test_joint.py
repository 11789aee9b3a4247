"""With a numeric eta, the joint rules are plain steps too."""

import naive
import pytest
from helpers import make_data

from linclass import AdalineGD, AdalineSGD, LogisticGD, LogisticSGD


@pytest.mark.parametrize(
    ("learner", "multiclass", "options"),
    [
        (AdalineGD, "sparsemax", {}),
        (AdalineSGD, "sparsemax", {}),
        (AdalineSGD, "sparsemax", {"batch_size": 7, "l2": 0.1}),
        (LogisticGD, "softmax", {}),
        (LogisticSGD, "softmax", {}),
        (LogisticSGD, "softmax", {"batch_size": 7, "average": True}),
    ],
)
@pytest.mark.parametrize("n_classes", [3, 9])
def test_steps_and_costs_follow_the_formulas(learner, multiclass, options, n_classes, backend):
    X, y = make_data(n_classes=n_classes)
    naive.assert_follows_the_rule(
        learner, backend, X, y, eta=0.02, multiclass=multiclass, **options
    )


@pytest.mark.parametrize(("learner", "rule"), [(AdalineSGD, "softmax"), (LogisticGD, "argmax")])
def test_the_rule_of_another_learner_is_refused(learner, rule):
    with pytest.raises(ValueError, match="multiclass must be one of"):
        learner(multiclass=rule).fit(*make_data())
