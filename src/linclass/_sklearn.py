"""scikit-learn's protocol. It is slow to import, so that waits until it is asked for."""

import inspect
from functools import cache
from importlib.util import find_spec
from typing import Any, Self

Request = bool | str | None
UNCHANGED = "$UNCHANGED$"  # As scikit-learn spells it.


@cache
def _defaults_of(cls: type) -> dict[str, Any]:
    """The constructor's named parameters, which a subclass may have changed."""
    named = inspect.signature(cls).parameters.values()
    return {p.name: p.default for p in named if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


class SklearnProtocol:
    """Parameters, tags, cloning and metadata routing, as scikit-learn expects them."""

    @property
    def _defaults(self) -> dict[str, Any]:
        kind: type = type(self)
        return _defaults_of(kind)

    @property
    def penalty(self) -> str:
        """Either "l1" or "l2". For "l1", `SelectFromModel` keeps every weight that is not zero."""
        return "l1" if getattr(self, "l1", 0.0) else "l2"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, as a dict. None is an estimator, so `deep` is moot."""
        return {name: getattr(self, name) for name in self._defaults}

    def set_params(self, **params: Any) -> Self:
        """Change parameters by name, and return self. The next training call checks them."""
        unknown = params.keys() - self._defaults.keys()
        if unknown:
            raise ValueError(
                f"Invalid parameter {min(unknown)!r} for {type(self).__name__}. "
                f"Its parameters are {', '.join(self._defaults)}."
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(self._defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def _repr_html_(self) -> str | None:
        """With None, a notebook shows the text."""
        if find_spec("sklearn") is None:
            return None
        from sklearn import get_config
        from sklearn.utils import estimator_html_repr

        return estimator_html_repr(self) if get_config()["display"] == "diagram" else None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(
                sparse=True, allow_nan=self.get_params().get("missing") == "learn"
            ),
        )

    def __sklearn_clone__(self) -> Self:
        from sklearn.base import clone

        twin = type(self)(**{k: clone(v, safe=False) for k, v in self.get_params().items()})
        twin._requests = self._requested()
        return twin

    def _requested(self) -> dict[str, Request]:
        """What the caller has said about routing, by "method.argument"."""
        return dict(getattr(self, "_requests", {}))

    def _request(self, method: str, **aliases: Request) -> Self:
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled: call "
                "sklearn.set_config(enable_metadata_routing=True) first."
            )
        requests = self._requested() | {
            f"{method}.{name}": alias for name, alias in aliases.items() if alias != UNCHANGED
        }
        self._routing(requests)  # scikit-learn refuses an alias that it cannot use.
        self._requests: dict[str, Request] = requests
        return self

    def set_fit_request(self, *, sample_weight: Request = UNCHANGED) -> Self:
        """Say whether, or under which name, meta-estimators pass `sample_weight` to `fit`."""
        return self._request("fit", sample_weight=sample_weight)

    def set_score_request(self, *, sample_weight: Request = UNCHANGED) -> Self:
        """As `set_fit_request`, for `score`."""
        return self._request("score", sample_weight=sample_weight)

    def get_metadata_routing(self) -> Any:
        """The requests, as scikit-learn's `MetadataRequest`."""
        return self._routing(self._requested())

    def _routing(self, requests: dict[str, Request]) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        routable = ["fit.sample_weight", "score.sample_weight"]
        if hasattr(self, "partial_fit"):
            routable += ["partial_fit.classes", "partial_fit.sample_weight"]
        routing = MetadataRequest(owner=type(self).__name__)
        for key in routable:
            method, name = key.split(".")
            getattr(routing, method).add_request(param=name, alias=requests.get(key))
        return routing

    @property
    def _metadata_request(self) -> Any:
        """scikit-learn 1.6's default scorer reads this, and without it drops the weights."""
        if not self._requested():
            raise AttributeError("_metadata_request")
        return self.get_metadata_routing()
