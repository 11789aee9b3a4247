"""scikit-learn's protocol. It is slow to import, so that waits until scikit-learn itself asks."""

from typing import Any, Self

from linclass._estimator.parameters import Parameters

Request = bool | str | None
UNCHANGED = "$UNCHANGED$"  # As scikit-learn spells it.


class SklearnProtocol(Parameters):
    def __sklearn_is_fitted__(self) -> bool:
        return self._slot.model is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(sparse=True),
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
        changed = {
            f"{method}.{name}": alias for name, alias in aliases.items() if alias != UNCHANGED
        }
        self._requests: dict[str, Request] = self._requested() | changed
        return self

    def set_fit_request(self, *, sample_weight: Request = UNCHANGED) -> Self:
        """Say whether, or under which name, meta-estimators pass `sample_weight` to `fit`."""
        return self._request("fit", sample_weight=sample_weight)

    def set_score_request(self, *, sample_weight: Request = UNCHANGED) -> Self:
        """As `set_fit_request`, for `score`."""
        return self._request("score", sample_weight=sample_weight)

    def get_metadata_routing(self) -> Any:
        """The requests, as scikit-learn's `MetadataRequest`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routable = ["fit.sample_weight", "score.sample_weight"]
        if self._online:
            routable += ["partial_fit.classes", "partial_fit.sample_weight"]
        routing, requested = MetadataRequest(owner=type(self).__name__), self._requested()
        for key in routable:
            method, name = key.split(".")
            getattr(routing, method).add_request(param=name, alias=requested.get(key))
        return routing

    @property
    def _metadata_request(self) -> Any:
        """scikit-learn 1.6's default scorer reads this, and without it drops the weights."""
        if not self._requested():
            raise AttributeError("_metadata_request")
        return self.get_metadata_routing()
