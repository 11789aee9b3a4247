"""Opening a saved model."""

import os

from linclass._storage import archive
from linclass._storage.schema import NewerFormatError
from linclass.adaline import AdalineGD, AdalineSGD
from linclass.logistic import LogisticGD, LogisticSGD
from linclass.perceptron import Perceptron

Estimator = Perceptron | AdalineGD | AdalineSGD | LogisticGD | LogisticSGD

LEARNERS = {kind.__name__: kind for kind in Estimator.__args__}


def load(path: str | os.PathLike[str]) -> Estimator:
    """Open a file written by `save`, in this release or any earlier one. It runs no pickle.

    Returns
    -------
    Perceptron, AdalineGD, AdalineSGD, LogisticGD or LogisticSGD
        Ready to predict, or to carry on training bit for bit.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, comes from a newer release, or is too large.
    """
    with archive.with_retries(open, path, "rb") as file:
        try:
            contents = archive.read(file)
            estimator: Estimator = LEARNERS[contents["estimator"]]()
            if not contents["attributes"].keys() <= {*estimator._options(), "_requests"}:
                raise ValueError("unknown parameters")
            estimator.__setstate__(contents)
        except NewerFormatError:
            raise
        except MemoryError as error:
            raise ValueError(
                f"{os.fspath(path)} is damaged, or its model is too large for memory ({error})."
            ) from error
        except Exception as error:
            raise ValueError(
                f"{os.fspath(path)} is damaged, or is not a saved linclass model ({error})."
            ) from error
    return estimator
