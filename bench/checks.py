"""Proof that the contenders did the same job. Each check raises, or returns a cell for a table."""

import numpy as np


def weights_of(model):
    """A model's weights, a line per output, bias first."""
    return np.column_stack([model.intercept_, model.coef_])


def same_numbers(ours, theirs, what="weights"):
    ours, theirs = np.ravel(ours), np.ravel(theirs)
    tolerance = (1e-3 if theirs.dtype == np.float32 else 1e-6) * np.abs(theirs).max()
    np.testing.assert_allclose(ours, theirs, atol=tolerance, equal_nan=False, err_msg=what)
    return f"same {what}"


def same_predictions(ours, theirs):
    # scikit-learn scores float32 rows in float32, which tips the odd near tie the other way.
    differing = np.count_nonzero(np.not_equal(ours, theirs))
    if differing > 1 + len(ours) // 10_000:
        raise AssertionError(f"{differing} of {len(ours)} predictions differ.")
    return f"all but {differing} predictions" if differing else "same predictions"


def accuracies(predictions, y):
    """For runs that cannot be identical: the accuracy of each, in the order given."""
    return " / ".join(f"{np.mean(np.asarray(predicted) == y):.1%}" for predicted in predictions)


def training_accuracy(model, X, y):
    """On enough of the rows to show that the model has learned."""
    return model.score(X[:10_000], y[:10_000])
