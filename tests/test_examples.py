"""Every example runs, and shows what docs/gallery.md says it shows."""

import importlib
import json
import re
import runpy
import sys
import timeit
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linclass

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples"
LEARNERS = ["Perceptron", "AdalineGD", "AdalineSGD", "LogisticGD", "LogisticSGD"]
TEXTBOOK = json.loads((ROOT / "tests" / "data" / "textbook.json").read_text())


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(plt, "show", lambda: None)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture
def run(monkeypatch):
    """Run an example as the command line would, and return its variables."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")

    return run


@pytest.mark.parametrize(
    ("subset", "name"),
    [
        ("LENGTHS", "setosa-versicolor lengths"),
        ("LENGTHS", "setosa-versicolor lengths, standardized"),
        ("WIDTHS", "setosa-virginica widths"),
        ("WIDTHS", "setosa-virginica widths, standardized"),
        ("SEPALS", "versicolor-virginica sepals, standardized"),
    ],
)
def test_iris_subsets_are_those_of_the_textbook(subset, name):
    data = getattr(importlib.import_module("iris"), subset)
    if name.endswith("standardized"):
        data = data.standardized()
    assert_allclose(data.X, TEXTBOOK["data"][name]["X"], atol=1e-12)
    assert_array_equal(
        2 * np.unique(data.y, return_inverse=True)[1] - 1, TEXTBOOK["data"][name]["y"]
    )


def test_one_command_draws_every_picture_of_the_gallery_page(run, tmp_path):
    run("draw_gallery", "--output", "images")
    page = (ROOT / "docs" / "gallery.md").read_text(encoding="utf-8")
    drawn = {path.stem for path in tmp_path.glob("images/*")}
    assert drawn == set(re.findall(r"\(images/(\w+)\.\w+\)", page))
    assert drawn <= {path.stem for path in ROOT.glob("docs/images/*")}
    others = {"iris", "draw_gallery", "demo", "stream_text"}
    assert drawn == {path.stem for path in EXAMPLES.glob("*.py")} - others


def test_perceptron_stops_making_errors(run):
    assert run("perceptron")["model"].errors_ == [2, 2, 3, 2, 1, 0, 0, 0, 0, 0]


def test_film_is_short_and_ends_without_mistakes(run):
    example = run("training")
    example["animation"].save("film.gif", writer="pillow", dpi=20)
    steps, mistakes = example["figure"].axes[1].lines[0].get_data()
    assert (steps[-1], mistakes[0], mistakes[-1]) == (12, 50, 0)
    assert (ROOT / "docs" / "images" / "training.gif").stat().st_size < 150_000


def test_only_xor_needs_another_feature(run):
    example = run("gates")
    scores = [model.score(example["X"], y) for y, model in example["gates"].values()]
    assert scores[:2] + scores[3:] == [1, 1, 1]
    assert scores[2] <= 0.75


def test_descent_crawls_on_raw_features_arrives_on_standardized_and_can_diverge(run):
    def share_of_the_way_left(panel):
        path, *_, lowest = (line.get_xydata() for line in panel.lines)
        return np.linalg.norm(path[-1] - lowest) / np.linalg.norm(path[0] - lowest)

    raw, standardized, too_fast, _ = map(share_of_the_way_left, run("cost_surface")["panels"].flat)
    assert standardized < 0.01
    assert 0.3 < raw < 1 < too_fast


def test_wider_petals_give_virginica_more_of_the_plane(run):
    panels = run("probability")["panels"]
    narrow, wide = (np.mean(panel.images[0].get_array()[..., 0] > 0.5) for panel in panels)
    assert 0.2 < narrow < wide - 0.1 < 0.8


def test_stable_limit_lies_between_the_diverging_and_the_crawling_rate(run):
    example = run("learning_rates")
    fast, slow = (panel.lines[0].get_ydata() for panel in example["panels"])
    assert 0.0001 < example["limit"] < 0.01
    assert fast[-1] > 1e17
    assert 43 < slow[-1] < slow[0] < 51


def test_standardizing_turns_chance_into_a_perfect_score(run):
    titles = [plane.get_title() for plane, _ in run("standardizing")["rows"]]
    assert titles == ["Raw: 50% correct", "Standardized: 100% correct"]


def test_adaline_settles_where_the_perceptron_cannot(run):
    example = run("not_separable")
    assert_allclose(example["adaline"].cost_[-3:], 37.698, atol=1e-3)
    assert min(example["perceptron"].errors_) > 20


def test_stream_comes_close_to_the_whole_fit(run):
    example = run("online_learning")
    assert example["stream"].samples_seen_[-1] == 500
    assert example["stream"].score(example["X"], example["y"]) == 1
    assert_allclose(example["stream"].w_, example["model"].w_, atol=0.1)
    assert example["model"].cost_[-1] == pytest.approx(0.02, abs=0.001)


def test_growing_batches_fall_like_small_ones_and_settle_like_large_ones(run):
    panels = run("batch_sizes")["panels"]
    curves = [panel.lines[0].get_data() for panel in panels.flat]
    fixed, growing = curves[:6], curves[6:]

    def early_cost(rows, cost):
        return cost[(rows > 100) & (rows <= 400)].mean()

    def late_spread(rows, cost):
        return cost[rows > 1000].std()

    spreads = [late_spread(*curve) for curve in fixed]
    assert spreads == sorted(spreads, reverse=True)
    assert all(late_spread(*curve) < spreads[-1] for curve in growing)
    assert all(early_cost(*curve) < early_cost(*fixed[-1]) / 3 for curve in fixed[:-1] + growing)


def test_joint_rule_finds_the_class_in_the_middle(run):
    example = run("three_classes")
    one_vs_rest, joint = (m.score(example["X"], example["y"]) for m in example["models"].values())
    assert one_vs_rest < 0.8
    assert joint > 0.95


def test_demo_reports_each_learner_and_saves_a_picture(run, capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(timeit, "repeat", lambda fit, **_: [timeit.timeit(fit, number=1)])
    run("demo")
    printed = capsys.readouterr().out
    rows = re.findall(r"^(iris|digits) +(\w+) +([\d.]+)% .* [\d.]+x$", printed, re.MULTILINE)
    assert [learner for _, learner, _ in rows] == LEARNERS * 2
    assert all(float(accuracy) > 90 for *_, accuracy in rows)
    linclass.show_config()
    assert capsys.readouterr().out in printed
    assert plt.imread(tmp_path / "build" / "demo.png").std() > 0
    planes, curves = np.reshape(plt.gcf().axes, (2, -1))
    assert [plane.get_title() for plane in planes] == LEARNERS
    assert all(len(plane.images) == 1 for plane in planes)
    assert all(curve.lines[0].get_ydata()[-1] < curve.lines[0].get_ydata()[0] for curve in curves)


def test_text_stream_learns_the_topics(run, capsys):
    run("stream_text")
    scores = [int(score) for score in re.findall(r"(\d+)% correct", capsys.readouterr().out)]
    assert len(scores) == 19
    assert np.mean(scores[-5:]) > 85


def test_interrupted_text_stream_resumes_to_the_same_weights(tmp_path, monkeypatch, capsys):
    example = importlib.import_module("stream_text")
    uninterrupted = example.learn(tmp_path / "whole", 12)
    read_batch = example.read_batch

    def interrupt_at_batch_8(number):
        if number == 8:
            raise KeyboardInterrupt
        return read_batch(number)

    with monkeypatch.context() as patch:
        patch.setattr(example, "read_batch", interrupt_at_batch_8)
        with pytest.raises(KeyboardInterrupt):
            example.learn(tmp_path / "broken", 12)
    resumed = example.learn(tmp_path / "broken", 12)
    assert "after batch 5" in capsys.readouterr().out
    assert_array_equal(resumed.w_, uninterrupted.w_)
    assert resumed.cost_ == uninterrupted.cost_
