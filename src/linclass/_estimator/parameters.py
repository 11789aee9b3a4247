"""The parameters that every estimator has, and scikit-learn's way of reading and setting them."""

import inspect
from dataclasses import KW_ONLY, dataclass, fields
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from linclass._model.slot import Slot
from linclass._settings import Rule, Settings, resolve


@cache
def defaults_of(cls: type) -> dict[str, Any]:
    """The constructor's named parameters, which a subclass may have changed."""
    named = inspect.signature(cls).parameters.values()
    return {p.name: p.default for p in named if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


@cache
def settings_of(cls: type) -> tuple[str, ...]:
    """The parameters that training reads, whatever a subclass's constructor takes."""
    return tuple(field.name for field in fields(cls))


@dataclass(eq=False, repr=False)
class Parameters:
    _rule: ClassVar[Rule]
    _online: ClassVar[bool] = False
    if TYPE_CHECKING:

        @property
        def _slot(self) -> Slot: ...

    eta: float | Literal["auto"] = "auto"
    n_iter: int = 10
    _: KW_ONLY
    standardize: bool | None = None
    init: Literal["zeros", "normal"] | None = None
    fit_intercept: bool = True
    l2: float | None = None
    schedule: Literal["constant", "invscaling", "adaptive"] = "constant"
    power_t: float = 0.5
    tol: float | None = None
    n_iter_no_change: int = 5
    validation_fraction: float | None = None
    class_weight: dict[Any, float] | Literal["balanced"] | None = None
    warm_start: bool = False
    n_jobs: int | None = None
    verbose: bool = False
    backend: Literal["cython", "numpy"] = "cython"

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        object.__setattr__(self, "_slot", Slot())
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)
        if self._slot.model is not None or self._slot.settings is not None:
            self._slot.forget_settings()

    @property
    def _class(self) -> type:
        return type(self)

    def _settings(self) -> Settings:
        parameters = {name: getattr(self, name) for name in settings_of(self._class)}
        return resolve(parameters, self._rule, self._online)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, as a dict. None is an estimator, so `deep` is moot."""
        return {name: getattr(self, name) for name in defaults_of(self._class)}

    def set_params(self, **params: Any) -> Self:
        """Change parameters by name, and return self. The next training call checks them."""
        known = defaults_of(self._class)
        unknown = params.keys() - known.keys()
        if unknown:
            raise ValueError(
                f"Invalid parameter {min(unknown)!r} for {type(self).__name__}. "
                f"Its parameters are {', '.join(known)}."
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = defaults_of(self._class)
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"
