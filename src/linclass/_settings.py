"""An estimator's parameters, checked, with every None resolved."""

import math
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from types import ModuleType
from typing import Any

import numpy as np

from linclass._backend import kernels_of
from linclass._types import Seed


class Rule(IntEnum):
    PERCEPTRON = 0
    JOINT_PERCEPTRON = 1
    ADALINE = 2
    LOGISTIC = 3


@dataclass(slots=True)
class Settings:
    rule: Rule
    online: bool
    automatic: bool
    eta: float  # 0 when automatic.
    power: float  # eta falls as step ** -power.
    adaptive: bool
    l1: float
    l2: float
    default_ridge: bool  # Batch descent sets `l2` from the number of rows.
    margin: float
    fit_intercept: bool
    standardize: bool
    average: bool
    random_init: bool
    shuffle: bool
    random_state: Seed
    n_iter: int
    batch_sizes: tuple[int | None, ...]
    pocket: bool
    tol: float | None
    patience: int
    validation_fraction: float | None
    class_weight: Mapping[Any, float] | str | None
    warm_start: bool
    threads: int
    verbose: bool
    backend: str

    @property
    def kernels(self) -> ModuleType:
        return kernels_of(self.backend)

    @property
    def has_cost(self) -> bool:
        """False for the perceptron, whose history counts mistakes."""
        return self.rule >= Rule.ADALINE

    def batch_size_at(self, epoch: int, n_rows: int) -> int:
        size = self.batch_sizes[min(epoch, len(self.batch_sizes) - 1)]
        # A lone row stays a short batch, which with row weights is not quite a step of plain SGD.
        most = max(n_rows, 2)
        return most if size is None else min(size, most)

    def check_shrinkage(self, rows: float) -> None:
        """L2 multiplies the weights by 1 - eta·l2·rows, which must stay positive."""
        if self.eta * self.l2 * rows >= 1.0:
            raise ValueError(
                f"eta·l2·rows is {self.eta * self.l2 * rows:g} for a step over {rows:g} rows. "
                "At 1 or more the penalty erases or flips the weights. Lower eta or l2."
            )


def resolve(parameters: Mapping[str, Any], rule: Rule, online: bool) -> Settings:
    """A parameter that the estimator does not have takes its neutral value."""
    given = _Checked(parameters)
    automatic = isinstance(parameters["eta"], str) and parameters["eta"] == "auto"
    schedule = given.choice("schedule", "constant", "invscaling", "adaptive")
    power = given.number("power_t")
    init = given.choice("init", None, "zeros", "normal")
    l1, pocket = given.number("l1"), given.flag("pocket")
    if given.choice("multiclass", "ovr", "argmax") == "argmax":
        rule = Rule.JOINT_PERCEPTRON
    settings = Settings(
        rule=rule,
        online=online,
        automatic=automatic,
        eta=0.0 if automatic else given.rate("eta"),
        power=power if schedule == "invscaling" else 0.0,
        adaptive=schedule == "adaptive",
        l1=l1,
        l2=0.0 if parameters["l2"] is None else given.number("l2"),
        default_ridge=automatic and not online and parameters["l2"] is None,
        margin=given.number("margin"),
        fit_intercept=given.flag("fit_intercept"),
        standardize=given.flag("standardize", if_none=automatic),
        average=given.flag("average", if_none=automatic and not (l1 or pocket)),
        random_init=init == "normal" if init else not automatic and rule >= Rule.ADALINE,
        shuffle=given.flag("shuffle", if_none=automatic or rule >= Rule.ADALINE),
        random_state=given.seed("random_state"),
        n_iter=given.count("n_iter", least=0),
        batch_sizes=given.sizes("batch_size"),
        pocket=pocket,
        tol=None if parameters["tol"] is None else given.number("tol"),
        patience=given.count("n_iter_no_change", least=1),
        validation_fraction=given.fraction("validation_fraction"),
        class_weight=given.class_weight("class_weight"),
        warm_start=given.flag("warm_start"),
        threads=count_threads(parameters["n_jobs"]),
        verbose=given.flag("verbose"),
        backend=given.choice("backend", "cython", "numpy"),
    )
    _refuse_senseless(settings, schedule, power)
    return settings


def count_threads(n_jobs: Any) -> int:
    if n_jobs is None:
        return 1
    if not _is_whole(n_jobs, least=-math.inf) or n_jobs == 0:
        raise _bad("n_jobs", n_jobs, "None, a number of threads, or -1 for all cores")
    return int(n_jobs) if n_jobs > 0 else max((os.cpu_count() or 1) + 1 + int(n_jobs), 1)


def _refuse_senseless(settings: Settings, schedule: str, power: float) -> None:
    validates = settings.validation_fraction is not None
    if settings.average and settings.l1:
        reason = "average=True with l1: an average would lose the exact zeros that l1 is for"
    elif settings.pocket and validates:
        reason = "pocket=True with validation_fraction: each picks its own best epoch"
    elif settings.automatic and not settings.online and schedule != "constant":
        reason = f'schedule="{schedule}" with eta="auto": batch descent computes each step exactly'
    elif power != 0.5 and schedule != "invscaling":
        reason = f'power_t with schedule="{schedule}": only "invscaling" has an exponent'
    else:
        return
    raise ValueError(f"Cannot use {reason}.")


def _bad(name: str, value: object, wanted: str) -> ValueError:
    return ValueError(f"{name} must be {wanted}, not {value!r}.")


def _is_whole(value: Any, least: float) -> bool:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    return whole and bool(value >= least)


def _is_size(value: Any) -> bool:
    """A finite number that is not negative."""
    real = isinstance(value, float | int | np.floating | np.integer) and not isinstance(value, bool)
    return real and bool(0 <= value < (sys.float_info.max if isinstance(value, int) else math.inf))


class _Checked:
    """Hands out parameters by kind, and refuses those that are not of it."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.get = parameters.get

    def number(self, name: str) -> float:
        value = self.get(name, 0.0)
        if not _is_size(value):
            raise _bad(name, value, "a finite number, 0 or more")
        return float(value)

    def rate(self, name: str) -> float:
        value = self.get(name, 0.0)
        if not _is_size(value) or value == 0:
            raise _bad(name, value, '"auto" or a finite number above 0')
        return float(value)

    def fraction(self, name: str) -> float | None:
        value = self.get(name)
        if value is not None and not (_is_size(value) and 0 < value < 1):
            raise _bad(name, value, "None or a number between 0 and 1")
        return None if value is None else float(value)

    def count(self, name: str, least: int) -> int:
        value = self.get(name, least)
        if not _is_whole(value, least):
            raise _bad(name, value, f"a whole number, {least} or more")
        return int(value)

    def flag(self, name: str, if_none: bool | None = None) -> bool:
        value = self.get(name, False)
        if value is None and if_none is not None:
            return if_none
        if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
            raise _bad(name, value, "True or False" if if_none is None else "True, False or None")
        return bool(value)

    def choice(self, name: str, *options: str | None) -> Any:
        value = self.get(name, options[0])
        if not isinstance(value, str | None) or value not in options:
            raise _bad(name, value, "one of " + ", ".join(map(repr, options)))
        return value

    def seed(self, name: str) -> Seed:
        value = self.get(name)
        if value is None or isinstance(value, np.random.RandomState | np.random.Generator):
            return value
        if not _is_whole(value, 0) or value >= 2**32:
            raise _bad(
                name, value, "None, a seed from 0 to 2**32 - 1, a RandomState or a Generator"
            )
        return int(value)

    def sizes(self, name: str) -> tuple[int | None, ...]:
        value = self.get(name, 1)
        sizes = value.tolist() if isinstance(value, np.ndarray) else value
        sizes = sizes if isinstance(sizes, Sequence) else [sizes]
        if not sizes or not all(size is None or _is_whole(size, 1) for size in sizes):
            raise _bad(name, value, "a whole number above 0, None, or a sequence of those")
        return tuple(None if size is None else int(size) for size in sizes)

    def class_weight(self, name: str) -> Any:
        value = self.get(name)
        if isinstance(value, Mapping):
            valid = all(map(_is_size, value.values()))
        else:
            valid = value is None or (isinstance(value, str) and value == "balanced")
        if not valid:
            raise _bad(
                name, value, 'None, "balanced", or a dict from label to a weight of 0 or more'
            )
        return value
