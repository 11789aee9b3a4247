"""Each option's default, check and description, and the settings that they resolve to."""

import inspect
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Self, TypeVar

from linclass import _checks as kinds
from linclass._checks import FLAG, SIZE, Kind, count, one_of, optional
from linclass._losses import LOSSES, Loss
from linclass._system import usable_cores
from linclass._types import Seed

Class = TypeVar("Class", bound=type)

_TEXTBOOK_EPOCHS, _TEXTBOOK_BATCH_EPOCHS = 10, 50


def _option(default: Any, kind: Kind, text: str) -> Any:
    return field(default=default, metadata={"kind": kind, "text": text})


@dataclass(kw_only=True)
class Settings:
    """An estimator's options, checked, with what can be resolved before the data is seen.

    An option that an estimator lacks keeps its default.
    """

    eta: Any = _option(
        "auto",
        kinds.RATE,
        'The learning rate. A number gives the textbook algorithm. "auto" chooses the steps from '
        "the data, and also sets each option that is left at None.",
    )
    n_iter: int | None = _option(
        None,
        optional(count(0)),
        "The epochs that `fit` runs, unless it stops early. None means as many as the data needs, "
        "or with a numeric `eta` 10, and 50 for the batch learners.",
    )
    random_state: Seed = _option(
        None,
        optional(kinds.SEED),
        "Seeds the first weights, the shuffles and the held-out rows. A generator is copied, not "
        "advanced. None draws a seed from numpy's global generator.",
    )
    shuffle: bool | None = _option(
        None,
        optional(FLAG),
        "Visit the rows in a new order in each epoch of `fit`. None means on, except for a "
        "perceptron with a numeric `eta`.",
    )
    multiclass: Any = _option(
        None,
        one_of(None, "ovr", *(name for name, loss in LOSSES.items() if loss.joint)),
        'For more than two classes: "ovr" trains each against the rest. The joint rule is "argmax" '
        'for the perceptron, "sparsemax" for Adaline and "softmax" for logistic learners. None '
        'means the joint rule with eta="auto", and otherwise "ovr".',
    )
    batch_size: Any = _option(
        1,
        kinds.BATCH_SIZES,
        "The rows per step. None takes all rows of the call. A sequence gives a size for each "
        'epoch or call, and its last one repeats. With eta="auto", `fit` takes at least 16.',
    )
    standardize: bool | None = _option(
        None,
        optional(FLAG),
        "Train on centred and scaled columns, without copying X. A column that is zero in at least "
        'half of the rows is only scaled. None means on with eta="auto".',
    )
    init: Any = _option(
        None,
        one_of(None, "zeros", "normal"),
        'The first weights; "normal" has deviation 0.01. None means "normal" for Adaline and '
        'logistic learners with a numeric `eta`, and otherwise "zeros".',
    )
    fit_intercept: bool = _option(
        True, FLAG, "Learn a bias. Without one, `standardize` does not centre."
    )
    l2: float | None = _option(
        None,
        optional(SIZE),
        'The ridge penalty per row. With eta="auto", None lets `fit` choose one and report it as '
        "`l2_`. Otherwise it means 0.",
    )
    l1: float = _option(0.0, SIZE, "The lasso penalty per row. It gives exact zeros.")
    average: bool | None = _option(
        None,
        optional(FLAG),
        "Predict with the average of the weights so far, in which later steps count for more. "
        'None means on with eta="auto", unless `pocket` is set.',
    )
    margin: float | None = _option(
        None,
        optional(SIZE),
        'Also update on a row whose t·z is below this. None means 2 with eta="auto", and '
        "otherwise 0.",
    )
    pocket: bool = _option(
        False, FLAG, "Keep the weights of the epoch with the fewest training mistakes."
    )
    schedule: Any = _option(
        "constant",
        one_of("constant", "invscaling", "adaptive"),
        '"invscaling" divides the rate by step ** power_t. "adaptive" divides it by 5 whenever '
        "`n_iter_no_change` epochs of `fit` bring no progress.",
    )
    power_t: float = _option(0.5, SIZE, 'The exponent of "invscaling".')
    tol: float | None = _option(
        None,
        optional(SIZE),
        "Stop `fit` once `n_iter_no_change` epochs in a row fail to beat the best by more than "
        "this, and keep the best weights. It is in the units of `cost_` or `errors_`, or of "
        "accuracy with `validation_fraction`. A perceptron goes on while it can still separate "
        "the rows.",
    )
    n_iter_no_change: int = _option(
        5, count(1), "The epochs without progress that count as a stall."
    )
    validation_fraction: float | None = _option(
        None,
        optional(kinds.FRACTION),
        "Hold out this share of each class, and stop `fit` early on its accuracy.",
    )
    class_weight: Any = _option(
        None,
        optional(kinds.CLASS_WEIGHT),
        'A weight per label, for its rows\' steps and costs. "balanced" gives each class the same '
        "total; a stream uses the counts so far.",
    )
    missing: Any = _option(
        "error",
        one_of("error", "learn"),
        'What to do with NaN, None and nulls in X. "learn" gives each feature with gaps a weight '
        "for them, and counts a gap as that feature's entry of `fill_values_`.",
    )
    warm_start: bool = _option(
        False, FLAG, "Let `fit` carry on from the last weights, history, generator and row order."
    )
    n_jobs: int | None = _option(
        None,
        optional(kinds.THREADS),
        "Threads for classes, batch gradients and prediction; -1 uses all the cores that the "
        "process may. It never changes the result.",
    )
    verbose: bool = _option(
        False, FLAG, "Show a progress bar in `fit`, with cost and rows per second."
    )
    backend: Any = _option(
        "cython",
        one_of("cython", "numpy"),
        "The compiled kernels, or the same rules in plain numpy.",
    )

    # These follow from the options and the learner.
    online: bool = True
    automatic: bool = True  # If so, `eta` is 0.
    power: float = 0.0  # The rate falls as step ** -power.
    threads: int = 1
    loss: Loss = LOSSES["identity"]  # For two classes, until `for_classes` has been asked.

    def with_(self, **changes: Any) -> Self:
        """`dataclasses.replace`, which would take a tenth of a small fit's time."""
        settings = object.__new__(type(self))
        settings.__dict__ = self.__dict__ | changes
        return settings

    def for_classes(self, n_classes: int) -> Self:
        joint = n_classes > 2 and self.multiclass != "ovr"
        return self.with_(loss=LOSSES[self.multiclass]) if joint else self

    def batch_size_at(self, epoch: int, n_rows: int) -> int:
        size = self.batch_size[min(epoch, len(self.batch_size) - 1)]
        return int(min(size or n_rows, n_rows))

    def check_shrinkage(self, rows: float) -> None:
        """L2 multiplies the weights by 1 - eta·l2·rows, which must stay positive."""
        if self.l2 and self.eta * self.l2 * rows >= 1.0:
            raise ValueError(
                f"eta·l2·rows is {self.eta * self.l2 * rows:g} for a step over {rows:g} rows. "
                "At 1 or more the penalty erases or flips the weights. Lower eta or l2."
            )


_OPTIONS = {option.name: option for option in fields(Settings) if option.metadata}
_PLAIN = Settings()
_DEFAULTS = vars(_PLAIN)


def check_option(name: str, value: Any) -> Any:
    option = _OPTIONS[name]
    return value if value is option.default else option.metadata["kind"].check(name, value)


def resolve(options: Mapping[str, Any], losses: tuple[str, str], online: bool) -> Settings:
    """`losses` names the learner's rule for one output, and its joint rule."""
    given = {name: value for name, value in options.items() if value is not _DEFAULTS[name]}
    s = _PLAIN.with_(**{name: check_option(name, value) for name, value in given.items()})
    s.online, s.automatic, s.loss = online, s.eta == "auto", LOSSES[losses[0]]
    if s.multiclass:
        one_of(None, "ovr", losses[1]).check("multiclass", s.multiclass)
    _refuse_senseless(s)
    implied = {
        "n_iter": None if s.automatic else _TEXTBOOK_EPOCHS if online else _TEXTBOOK_BATCH_EPOCHS,
        "multiclass": losses[1] if s.automatic else "ovr",
        "standardize": s.automatic,
        "init": "normal" if s.loss.smooth and not s.automatic else "zeros",
        "shuffle": online and (s.automatic or s.loss.smooth),
        "average": online and s.automatic and not s.pocket,
        "margin": 2.0 * s.automatic,
        "l2": None if s.automatic else 0.0,
    }
    vars(s).update({name: value for name, value in implied.items() if getattr(s, name) is None})
    s.eta = 0.0 if s.automatic else s.eta
    s.power = s.power_t if s.schedule == "invscaling" else 0.0
    s.batch_size = s.batch_size if isinstance(s.batch_size, tuple) else (s.batch_size,)
    s.threads = count_threads(s.n_jobs)
    return s


def count_threads(n_jobs: Any) -> int:
    threads: int = check_option("n_jobs", n_jobs) or 1
    return threads if threads > 0 else max(usable_cores() + 1 + threads, 1)


def _refuse_senseless(s: Settings) -> None:
    if s.average and s.l1 and not s.automatic:
        reason = "average=True with l1 and a numeric eta: the textbook's average has no exact zeros"
    elif s.pocket and s.validation_fraction:
        reason = "pocket=True with validation_fraction: each picks its own best epoch"
    elif s.automatic and not s.online and s.schedule != "constant":
        reason = f'schedule="{s.schedule}" with eta="auto": batch descent computes each step'
    elif s.power_t != Settings.power_t and s.schedule != "invscaling":
        reason = f'power_t with schedule="{s.schedule}": only "invscaling" has an exponent'
    else:
        return
    raise ValueError(f"Cannot use {reason}.")


def with_parameters(cls: Class) -> Class:
    """Add a Parameters section to the docstring, in the constructor's order."""
    lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
    for name, parameter in inspect.signature(cls).parameters.items():
        kind = _OPTIONS[name].metadata["kind"].description
        lines += [f"{name} : {kind}, default={parameter.default!r}", _described(name)]
    cls.__doc__ = "\n".join(lines)
    return cls


@cache
def _described(name: str) -> str:
    return textwrap.indent(textwrap.fill(_OPTIONS[name].metadata["text"], 76), "    ")
