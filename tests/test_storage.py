"""Saved, pickled and copied models: they continue bit for bit, and bad files are refused."""

import copy
import io
import json
import os
import pickle
import re
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import (
    STABLE_ETA,
    assert_close,
    assert_same_model,
    binary_and_multiclass,
    each_kind_of_eta,
    each_learner,
    make_data,
    pickled,
    stream,
)
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import linclass
from linclass import AdalineSGD, LogisticSGD, Perceptron
from linclass._storage.schema import VERSION

STREAMS = {
    "textbook": (Perceptron, {"eta": 0.1}),
    "joint rule": (Perceptron, {"multiclass": "argmax", "margin": 0.5}),
    "automatic": (AdalineSGD, {}),
    "l1 and a schedule": (AdalineSGD, {"eta": 0.01, "l1": 0.05, "schedule": "invscaling"}),
    "growing batches": (LogisticSGD, {"l2": 0.05, "batch_size": [1, 2, 3, 4]}),
    "weighted classes": (LogisticSGD, {"class_weight": {0: 3.0, 1: 0.5}}),
}
CLEAR_ERROR = r"damaged|not a .*linclass|not a saved"


@pytest.fixture(scope="module")
def reloaded(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.npz"

    def save_and_load(model):
        model.save(path)
        return linclass.load(path)

    return save_and_load


@pytest.fixture(params=["save", "pickle", "deepcopy"], scope="module")
def restored(request, reloaded):
    return {"save": reloaded, "pickle": pickled, "deepcopy": copy.deepcopy}[request.param]


@pytest.fixture
def model():
    return AdalineSGD(n_iter=2, random_state=0).fit(*make_data(20, n_classes=3))


@pytest.fixture
def path(model, tmp_path):
    """Where `model` is saved."""
    model.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


class TestRoundTrip:
    @each_learner
    @each_kind_of_eta
    @binary_and_multiclass
    def test_a_fitted_model_returns_whole(self, restored, learner, eta, n_classes, backend):
        X, y = make_data(30, n_classes=n_classes)
        X = pd.DataFrame(X, columns=["a", "b", "é", ""])
        model = learner(eta, 2, validation_fraction=0.3, backend=backend).fit(X, y)
        twin = restored(model)
        assert type(twin) is learner
        assert twin.get_params() == model.get_params()
        assert_same_model(twin, model, 0)
        assert_array_equal(twin.net_input(X), model.net_input(X))
        for name in [
            "classes_",
            "feature_names_in_",
            "n_iter_",
            "stop_reason_",
            "validation_scores_",
        ]:
            assert_array_equal(getattr(twin, name), getattr(model, name), strict=True)

    @pytest.mark.parametrize(("learner", "params"), STREAMS.values(), ids=STREAMS)
    @pytest.mark.parametrize(
        ("backend", "n_rows", "storage"),
        [
            ("cython", 6, np.asarray),
            ("cython", 260, np.asarray),
            ("cython", 6, sparse.csr_array),
            ("numpy", 6, np.asarray),
            ("numpy", 6, sparse.csr_array),
        ],
    )
    def test_a_stream_continues_bit_for_bit(
        self, restored, learner, params, n_rows, storage, backend
    ):
        model, expected = (learner(**params, random_state=0, backend=backend) for _ in range(2))
        for seed in range(3):
            X, y = make_data(6 if seed == 0 else n_rows, 30, 3, density=0.2, seed=seed)
            model = restored(model.partial_fit(storage(X), y))
            expected.partial_fit(storage(X), y)
        assert_same_model(model, expected, 0)

    @given(
        st.sampled_from(list(STREAMS)),
        st.integers(2, 4),
        st.lists(
            st.tuples(st.integers(4, 12), st.booleans(), st.booleans()), min_size=1, max_size=5
        ),
    )
    def test_checkpoints_at_any_points_change_nothing(
        self, reloaded, backend, name, n_classes, calls
    ):
        learner, params = STREAMS[name]
        model, expected = (learner(**params, random_state=0, backend=backend) for _ in range(2))
        for seed, (n_rows, is_sparse, checkpoint) in enumerate(calls):
            X, y = make_data(n_rows, 20, n_classes, density=0.4, seed=seed)
            X = sparse.csr_array(X) if is_sparse else X
            expected.partial_fit(X, y)
            model.partial_fit(X, y)
            model = reloaded(model) if checkpoint else model
        assert_same_model(model, expected, 0)

    @each_learner
    @each_kind_of_eta
    @pytest.mark.parametrize(
        "seed",
        [None, np.random.RandomState(0), np.random.default_rng(0)],
        ids=["None", "RandomState", "Generator"],
    )
    def test_a_warm_fit_continues_bit_for_bit(self, restored, learner, eta, seed, backend):
        X, y = make_data(20)
        model = learner(eta, 2, random_state=seed, warm_start=True, backend=backend).fit(X, y)
        assert_same_model(restored(model).fit(X, y), model.fit(X, y), 0)

    def test_a_reduced_rate_stays_reduced(self, restored):
        X, y = make_data()
        model = AdalineSGD(0.05, 9, schedule="adaptive", tol=0.1, n_iter_no_change=2).fit(X, y)
        assert_same_model(restored(model).partial_fit(X, y), model.partial_fit(X, y), 0)

    @pytest.mark.parametrize(
        "classes",
        [
            np.array([False, True]),
            np.array([-1, 1], np.int8),
            np.array([0.0, 2.0], np.float32),
            np.array([0, 2**64 - 1], np.uint64),
            np.array(["ham", "späm"]),
            np.array([b"ham", b"\xff"]),
            np.array(["ham", "spam"], object),
            np.array([1, 2**70], object),
        ],
        ids=repr,
    )
    def test_labels_keep_their_type(self, restored, classes):
        X, y = make_data()
        model = Perceptron(class_weight={classes[0]: 2.0}).fit(X, classes[y])
        twin = restored(model)
        assert_array_equal(twin.predict(X), model.predict(X), strict=True)
        assert twin.class_weight == model.class_weight

    @pytest.mark.parametrize(
        "params",
        [
            {"eta": np.float32(0.01), "n_iter": np.int64(2), "shuffle": np.True_},
            {"batch_size": (2, 4)},
            {"batch_size": range(1, 4)},
            {"batch_size": np.array([2, 4])},
            {"batch_size": None},
            {"random_state": np.random.RandomState(1)},
            {"random_state": np.random.default_rng(1)},
            {"random_state": np.random.Generator(np.random.Philox(1))},
        ],
        ids=lambda params: " ".join(type(value).__name__ for value in params.values()),
    )
    def test_parameters_of_any_type_train_the_same_model_again(self, restored, params):
        X, y = make_data()
        model = AdalineSGD(**{"random_state": 0, **params}).fit(X, y)
        assert_same_model(restored(model).fit(X, y), model, 0)

    def test_an_assumed_negative_label_stays_open(self, restored):
        model = restored(Perceptron().partial_fit([1.0, 2.0], 1))
        assert model.partial_fit([2.0, 1.0], 0).classes_.tolist() == [0, 1]

    def test_assigned_weights_are_kept(self, restored):
        model = Perceptron()
        model.w_ = [0.5, -1.0, 2.0]
        assert restored(model).w_.tolist() == [0.5, -1.0, 2.0]

    def test_a_copy_shares_nothing_with_its_original(self, restored, model):
        before = pickled(model)
        stream(restored(model), *make_data(n_classes=3), 10)
        assert_same_model(model, before, 0)

    def test_a_model_may_continue_on_the_other_backend(self, reloaded, model):
        X, y = make_data(n_classes=3)
        twin = reloaded(model).set_params(backend="numpy")
        assert_close(twin.partial_fit(X, y).w_, model.partial_fit(X, y).w_)

    @pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
    def test_every_pickle_protocol_gives_a_model_that_learns(self, model, protocol):
        X, y = make_data(n_classes=3)
        twin = pickle.loads(pickle.dumps(model, protocol))
        assert_same_model(twin.partial_fit(X, y), model.partial_fit(X, y), 0)

    def test_a_model_on_read_only_buffers_still_learns(self, model):
        # This is how joblib and Dask hand large arrays to their workers.
        X, y = make_data(n_classes=3)
        buffers = []
        payload = pickle.dumps(model, 5, buffer_callback=buffers.append)
        twin = pickle.loads(payload, buffers=[bytes(buffer.raw()) for buffer in buffers])
        assert_same_model(twin.partial_fit(X, y), model.partial_fit(X, y), 0)

    @each_learner
    def test_an_unfitted_model_pickles(self, learner):
        twin = pickled(learner(STABLE_ETA))
        assert (twin.eta, twin.w_initialized) == (STABLE_ETA, False)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def change_header(path, **changes):
    members = members_of(path)
    header = json.loads(members["header.json"]) | changes
    write_members(path, members | {"header.json": json.dumps(header)})


def npy_bytes(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


class TestWriting:
    def test_the_file_is_a_versioned_header_and_plain_arrays(self, tmp_path):
        X, y = make_data()
        labels = np.array(["ham", "spam"], object)[y]
        Perceptron().fit(pd.DataFrame(X, columns=list("abcd")), labels).save(tmp_path / "model.npz")
        members = members_of(tmp_path / "model.npz")
        header = json.loads(members.pop("header.json"), parse_constant=pytest.fail)
        assert (header["format"], header["version"]) == ("linclass", VERSION)
        assert members
        for content in members.values():
            assert not np.load(io.BytesIO(content), allow_pickle=False).dtype.hasobject

    @pytest.mark.parametrize("name", ["model", "model.bin", "mödel 1.npz"])
    def test_exactly_the_named_file_is_written(self, model, name, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        model.save(name)
        assert [file.name for file in tmp_path.iterdir()] == [name]
        assert_same_model(linclass.load(name), model, 0)

    def test_the_file_has_the_permissions_of_any_new_file(self, path):
        ordinary = path.with_name("ordinary")
        ordinary.touch()
        assert path.stat().st_mode == ordinary.stat().st_mode

    def test_a_write_that_fails_halfway_keeps_the_old_file(self, path):
        resource = pytest.importorskip("resource")
        larger = Perceptron(n_iter=1).fit(*make_data(4, 50_000))
        before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                larger.save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert path.read_bytes() == before
        assert list(path.parent.iterdir()) == [path]

    def test_a_reader_beside_two_writers_always_finds_a_whole_file(self, model, path):
        models = [model, Perceptron().fit(*make_data())]
        writers = [
            threading.Thread(target=lambda each=each: [each.save(path) for _ in range(10)])
            for each in models
        ]
        for writer in writers:
            writer.start()
        while any(writer.is_alive() for writer in writers):
            assert linclass.load(path).w_.tolist() in [each.w_.tolist() for each in models]
        assert list(path.parent.iterdir()) == [path]

    def test_a_read_only_file_is_kept(self, path):
        before = path.read_bytes()
        path.chmod(0o444)
        with pytest.raises(PermissionError, match=f"read-only.*{path.name}"):
            Perceptron().save(path)
        assert path.read_bytes() == before
        assert list(path.parent.iterdir()) == [path]

    @pytest.mark.parametrize("make", ["mkdir", "mkfifo"])
    def test_only_a_regular_file_is_replaced(self, model, tmp_path, make):
        if not hasattr(os, make):
            pytest.skip(f"This system has no {make}.")
        target = tmp_path / "target"
        getattr(os, make)(target)
        with pytest.raises(OSError, match=r"Cannot save over a (directory|pipe).*target"):
            model.save(target)
        assert not target.is_file()
        assert list(tmp_path.iterdir()) == [target]

    def test_a_file_that_is_briefly_held_open_is_replaced(self, path, monkeypatch):
        replace, refusals = os.replace, [PermissionError()] * 3

        def as_on_windows(source, target):
            if refusals:
                raise refusals.pop()
            replace(source, target)

        monkeypatch.setattr(os, "replace", as_on_windows)
        Perceptron(0.25).save(path)
        assert linclass.load(path).eta == 0.25

    def test_a_missing_directory_is_the_usual_error(self, model, tmp_path):
        with pytest.raises(FileNotFoundError):
            model.save(tmp_path / "missing" / "model.npz")


class TestBadFiles:
    def test_a_missing_file_is_the_usual_error(self, tmp_path):
        with pytest.raises(FileNotFoundError):
            linclass.load(tmp_path / "missing.npz")

    def test_a_newer_file_asks_for_a_newer_release(self, path):
        change_header(path, version=VERSION + 1)
        with pytest.raises(ValueError, match=r"newer|[Uu]pgrade"):
            linclass.load(path)

    @pytest.mark.parametrize(
        "changes", [{"format": "other"}, {"version": "one"}, {"version": None}], ids=str
    )
    def test_a_foreign_header_is_refused(self, path, changes):
        change_header(path, **changes)
        with pytest.raises(ValueError, match=CLEAR_ERROR):
            linclass.load(path)

    @pytest.mark.parametrize("header", ["", "{", "[]", '{"format": "linclass", "version": 1}'])
    def test_an_incomplete_header_is_refused(self, path, header):
        write_members(path, members_of(path) | {"header.json": header})
        with pytest.raises(ValueError, match=CLEAR_ERROR):
            linclass.load(path)

    @pytest.mark.parametrize(
        "content",
        [b"a,b\n1,2\n", npy_bytes(np.ones(3)), pickle.dumps([1])],
        ids=["csv", "npy", "pickle"],
    )
    def test_another_kind_of_file_is_refused_by_name(self, path, content):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=path.name):
            linclass.load(path)

    @pytest.mark.parametrize(
        ("dtype", "shape"), [("<f8", (10**12,)), ("<f8", (10**12, 0)), ("<U0", (10**12,))], ids=str
    )
    def test_an_array_that_claims_to_be_huge_is_refused(self, path, dtype, shape):
        claim, members = io.BytesIO(), members_of(path)
        header = {"descr": dtype, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(claim, header)
        for name in members.keys() - {"header.json"}:
            write_members(path, members | {name: claim.getvalue()})
            with pytest.raises(ValueError, match="too short for its shape"):
                linclass.load(path)

    def test_a_member_that_inflates_is_refused_unread(self, path):
        with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("99.npy", npy_bytes(np.zeros(10**5)))
        with pytest.raises(ValueError, match="larger than the file"):
            linclass.load(path)

    @pytest.mark.parametrize("huge", [10**12, 10**30])
    def test_no_huge_number_in_the_header_raises_another_error(self, path, huge):
        members, n_refused = members_of(path), 0
        header = members["header.json"].decode()
        for number in re.finditer(r"(?<=: )\d+(?=[,}])", header):
            changed = f"{header[: number.start()]}{huge}{header[number.end() :]}"
            write_members(path, members | {"header.json": changed})
            try:
                linclass.load(path)
            except ValueError:
                n_refused += 1
        assert n_refused >= 2  # The version and the number of columns, at least.

    def test_a_file_cut_short_is_refused(self, path):
        content = path.read_bytes()
        for length in np.linspace(0, len(content) - 1, 40, dtype=int):
            path.write_bytes(content[:length])
            with pytest.raises(ValueError, match=CLEAR_ERROR):
                linclass.load(path)

    def test_a_flipped_bit_never_loads_as_another_model(self, model, path):
        content, n_refused = path.read_bytes(), 0
        for bit in np.random.default_rng(0).choice(8 * len(content), 200):
            damaged = bytearray(content)
            damaged[bit // 8] ^= 1 << bit % 8
            path.write_bytes(damaged)
            try:
                twin = linclass.load(path)
            except ValueError as error:
                n_refused += path.name in str(error)
            else:
                assert_same_model(twin, model, 0)
        assert n_refused > 100

    @pytest.mark.parametrize(
        "spoil",
        [
            pytest.param(lambda array: array.astype(object), id="pickled"),
            pytest.param(lambda array: np.stack([array, array]), id="another shape"),
            pytest.param(None, id="missing"),
        ],
    )
    def test_a_spoiled_array_is_refused(self, path, spoil):
        members = members_of(path)
        for name in members.keys() - {"header.json"}:
            spoiled = dict(members)
            array = np.load(io.BytesIO(spoiled.pop(name)))
            write_members(path, spoiled | ({name: npy_bytes(spoil(array))} if spoil else {}))
            with pytest.raises(ValueError, match=CLEAR_ERROR):
                linclass.load(path)


def test_a_generator_keeps_its_spare_normal_number(tmp_path):
    X, y = make_data()
    generator = np.random.RandomState(0)
    generator.normal()  # They are made in pairs.
    model = AdalineSGD(0.01, random_state=generator)
    model.save(tmp_path / "model")
    assert_same_model(linclass.load(tmp_path / "model").fit(X, y), model.fit(X, y), 0)
