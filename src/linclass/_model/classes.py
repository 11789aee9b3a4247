"""The classes of a model, and how a stream finds and extends them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from linclass._types import Array, Codes


@dataclass(frozen=True, slots=True)
class Classes:
    values: Array  # Sorted.
    n_guessed: int = 0  # This many of the first values stand in for labels not yet seen.

    @staticmethod
    def placeholders(n_outputs: int) -> "Classes":
        """For weights that were assigned before any label was seen."""
        values = np.array([-1, 1]) if n_outputs == 1 else np.arange(n_outputs)
        return Classes(values, len(values))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_outputs(self) -> int:
        return 1 if len(self) == 2 else len(self)

    def codes(self) -> dict[Any, int]:
        """The position of each label that is not a guess."""
        return dict(
            list(zip(self.values.tolist(), range(len(self)), strict=True))[self.n_guessed :]
        )

    def recode(self, found: Array, labels: Codes) -> Codes:
        """Turn positions in `found` into positions in these classes."""
        known = self.codes()
        try:
            positions = [known[label] for label in found.tolist()]
        except KeyError as error:
            raise ValueError(
                f"y has the label {error.args[0]!r}, which is not among the classes "
                f"{_brief(self.values)}. To add it, call partial_fit with a larger `classes`."
            ) from None
        unmoved = positions == list(range(len(found)))
        return labels if unmoved else np.array(positions, np.int16)[labels]

    def sources_in(self, old: "Classes") -> Array | None:
        """Each class's position in `old`, or -1. None if the outputs stay as they are."""
        known = old.codes()
        sources = np.array([known.get(label, -1) for label in self.values.tolist()])
        in_place = (sources == np.arange(len(self))) | (sources < 0)
        return None if len(self) == len(old) and in_place.all() else sources


def classes_after(old: Classes | None, found: Array, declared: Array | None) -> Classes:
    """The classes of a stream, after a call that holds the labels `found`."""
    if old is None:
        return _first_classes(found) if declared is None else Classes(declared)
    if old.n_guessed == len(old):
        return _replace_placeholders(old, found, declared)
    if declared is not None:
        dropped = old.codes().keys() - declared.tolist()
        if dropped:
            raise ValueError(
                f"classes leaves out {_brief(np.array(sorted(dropped)))}, which the model has "
                "learned. It can grow, but not shrink: use fit to start afresh."
            )
        return Classes(declared) if old.n_guessed or len(declared) > len(old) else old
    if old.n_guessed:
        negatives = [label for label in found.tolist() if label in (-1, 0)]
        if negatives:
            return Classes(np.array([negatives[0], old.values[1]]))
    return old


def _first_classes(found: Array) -> Classes:
    if len(found) > 1:
        return Classes(found)
    (label,) = found.tolist()
    if isinstance(label, bool):
        return Classes(np.array([False, True]))
    if found.dtype.kind not in "iuf" or label not in (-1, 0, 1):
        raise ValueError(
            f"The first batch holds only the label {label!r}, so the others are unknown. "
            "Pass them all as `classes`."
        )
    values = np.array(
        [0 if label == 0 else -1, 1], np.int64 if found.dtype.kind == "u" else found.dtype
    )
    return Classes(values, n_guessed=int(label == 1))


def _replace_placeholders(old: Classes, found: Array, declared: Array | None) -> Classes:
    if (
        declared is None
        and len(found) < len(old) > 2
        and {*found.tolist()} < {*old.values.tolist()}
    ):
        return Classes(old.values)
    new = classes_after(None, found, declared)
    if len(new) != len(old):
        raise ValueError(
            f"The assigned weights are for {len(old)} classes, but there are {len(new)}: "
            f"{_brief(new.values)}. Pass them all as `classes`."
        )
    return new


def _brief(values: Array) -> str:
    shown = ", ".join(map(repr, values[:10].tolist()))
    return f"[{shown}, ...]" if len(values) > 10 else f"[{shown}]"
