"""Which column of `coef_` stands for which feature, level or gap."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median_low
from typing import Any, TypeAlias

import numpy as np

from linclass._inputs.tables import Names, check_names

MOST_ADDED = 2_000_000

VALUE, GAP = 0, 1
# A feature's position, and its VALUE, its GAP or the name of one of its levels.
Key: TypeAlias = tuple[int, int | str]
Mark: TypeAlias = tuple[int, int, int]


@dataclass
class Columns:
    """The map from a model's features, which the caller gives, to its columns, which it learns.

    The numeric features of the first array or table are the first columns. Every other column is
    added when training first meets its key, and never moves.
    """

    n_declared: int = 0  # The features of the first array or table. Dict rows add more.
    names: list[Hashable] | None = None
    categorical: tuple[int, ...] = ()  # The declared features that hold levels.
    added: list[Key] = field(default_factory=list)
    fills: dict[int, float] = field(default_factory=dict)  # What stands in for a column's gaps.

    def __post_init__(self) -> None:
        self.numeric: Sequence[int] = range(self.n_declared)
        if self.categorical:
            self.numeric = sorted(set(self.numeric) - set(self.categorical))
        self.features = {name: feature for feature, name in enumerate(self.names or ())}
        self.index = {key: column for column, key in enumerate(self.added, len(self.numeric))}
        if self.names is not None or self.categorical:  # Hashed text has too many to list.
            self.index |= {(feature, VALUE): j for j, feature in enumerate(self.numeric)}
        # The same by name, so that the kernels read a number in a dict with one look-up.
        self.values = {
            name: column
            for name, feature in self.features.items()
            if (column := self.index.get((feature, VALUE), -1)) >= 0
        }

    @staticmethod
    def declared(n_features: int, names: Names, categorical: Iterable[int] = ()) -> "Columns":
        return Columns(n_features, None if names is None else list(names), tuple(categorical))

    def copy(self, names: Names = None) -> "Columns":
        """Features that had no names take these."""
        own = names if self.names is None else self.names
        kept = None if own is None else list(own)
        return Columns(self.n_declared, kept, self.categorical, self.added[:], dict(self.fills))

    def __len__(self) -> int:
        return len(self.numeric) + len(self.added)

    @property
    def n_features(self) -> int:
        return self.n_declared if self.names is None else len(self.names)

    @property
    def plain(self) -> bool:
        """Is an array's row a row of columns, as it stands?"""
        return not (self.added or self.categorical)

    @property
    def takes_records(self) -> bool:
        """Has each feature a name of its own?"""
        return self.names is not None and len(self.features) == len(self.names)

    @property
    def by_position(self) -> bool:
        """Is each feature the column at its own position, with only gaps after them?"""
        if not self.added:
            return not self.categorical
        n_later = self.n_features - self.n_declared
        return (
            not self.categorical
            and self.added[:n_later] == [(self.n_declared + j, VALUE) for j in range(n_later)]
            and all(part == GAP for _, part in self.added[n_later:])
        )

    def key(self, column: int) -> Key:
        n_numeric = len(self.numeric)
        return (
            (self.numeric[column], VALUE) if column < n_numeric else self.added[column - n_numeric]
        )

    def column(self, key: Key, grow: bool) -> int:
        """-1 for a key that training has not met, unless it is to `grow`."""
        column = self.index.get(key, -1)
        if column < 0 and grow:
            if len(self.added) >= MOST_ADDED:
                raise ValueError(
                    f"A model has room for {MOST_ADDED:,} keys and levels, and feature "
                    f"{self.label(key[0])!r} brings another. Drop identifiers, or hash them "
                    "into a sparse matrix."
                )
            column = len(self)
            self.added.append(key)
            self.index[key] = column
            if key[1] == VALUE:
                self.values[self.label(key[0])] = column
        return column

    def value_columns(self) -> Sequence[int]:
        """The column of each feature's value, or -1."""
        if self.by_position:
            return range(self.n_features)
        return [self.index.get((feature, VALUE), -1) for feature in range(self.n_features)]

    def feature(self, name: Hashable, grow: bool) -> int:
        """-1 for a name that training has not met, unless it is to `grow`."""
        feature = self.features.get(name, -1)
        if feature < 0 and grow and self.names is not None:
            feature = len(self.names)
            self.names.append(name)
            self.features[name] = feature
        return feature

    def mark(self) -> Mark:
        return self.n_features, len(self.added), len(self.fills)

    def undo(self, mark: Mark) -> None:
        """Forget what was added since the `mark`."""
        n_features, n_added, n_fills = mark
        while len(self.added) > n_added:
            feature, part = key = self.added[-1]
            if part == VALUE:
                self.values.pop(self.label(feature), None)
            self.index.pop(key, None)
            self.added.pop()
        while self.names and len(self.names) > n_features:
            self.features.pop(self.names[-1], None)
            self.names.pop()
        while len(self.fills) > n_fills:
            self.fills.popitem()

    def label(self, feature: int) -> Hashable:
        return feature if self.names is None else self.names[feature]

    def feature_names(self) -> Names:
        return None if self.names is None else tuple(map(str, self.names))

    def column_names(self) -> list[str]:
        names = self.feature_names() or [f"x{j}" for j in range(self.n_features)]
        suffixes: dict[int | str, str] = {VALUE: "", GAP: " is missing"}
        keys = map(self.key, range(len(self)))
        return [names[feature] + suffixes.get(part, f"={part}") for feature, part in keys]

    def check(self, shape: tuple[int, int], names: Names, single: bool = False) -> None:
        """Refuse an array or a table whose features are not the model's."""
        if names is not None and self.names is not None and list(names) != self.names:
            check_names(names, self.feature_names() or ())
        if shape[1] != self.n_features and shape != (0, 0):
            hint = " Reshape your data: a vector counts as one row." if single else ""
            raise ValueError(
                f"X has {shape[1]} features, but linclass is expecting {self.n_features} "
                f"features as input: the columns it was trained on.{hint}"
            )

    @staticmethod
    def merged(parts: Sequence["Columns"], start: "Columns | None" = None) -> "Columns":
        """The columns of a whole table, from those that its partitions grew, each from `start`."""
        first = parts[0]
        whole = Columns.declared(first.n_declared, first.feature_names(), first.categorical)
        whole = whole if start is None else start.copy(first.feature_names())
        for part in parts:
            whole.check((1, part.n_features), part.feature_names())
            if part.categorical != whole.categorical:
                raise ValueError("The partitions of X differ in which columns are categorical.")

        def as_in_one_table(key: Key) -> tuple[bool, int, bool, str]:
            return key[0] not in first.categorical, key[0], key[1] == GAP, str(key[1])

        for key in sorted({key for part in parts for key in part.added}, key=as_in_one_table):
            whole.column(key, grow=True)
        for column in sorted({column for part in parts for column in part.fills}):
            whole.fills[column] = median_low(p.fills[column] for p in parts if column in p.fills)
        return whole

    def pack(self) -> dict[str, Any]:
        """A copy, in the types that a saved file holds."""
        return {
            "n_declared": self.n_declared,
            "names": None if self.names is None else list(self.names),
            "categorical": list(self.categorical),
            "added_features": [feature for feature, _ in self.added],
            "added_parts": [part for _, part in self.added],
            "fills": dict(self.fills),
        }

    @staticmethod
    def unpack(packed: dict[str, Any]) -> "Columns":
        n_declared, names, categorical = (packed[k] for k in ("n_declared", "names", "categorical"))
        added = list(zip(packed["added_features"], packed["added_parts"], strict=True))
        n_features = n_declared if names is None else len(names)
        if not (
            0 <= n_declared <= min(n_features, MOST_ADDED if categorical else n_features)
            and all(feature in range(n_declared) for feature in categorical)
            and all(feature in range(n_features) for feature, _ in added)
            and all(isinstance(part, str) or part in (VALUE, GAP) for _, part in added)
            and len(set(added)) == len(added)
            and all(column in range(n_features + len(added)) for column in packed["fills"])
            and np.isfinite(list(packed["fills"].values())).all()
        ):
            raise ValueError("its features and columns do not fit together")
        names = None if names is None else list(names)
        return Columns(n_declared, names, tuple(categorical), added, dict(packed["fills"]))
