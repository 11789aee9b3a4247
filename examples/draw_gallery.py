"""Redraw the pictures of docs/gallery.md."""

import argparse
import io
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

EXAMPLES = Path(__file__).resolve().parent
GALLERY = [
    "perceptron",
    "learning_rates",
    "standardizing",
    "not_separable",
    "online_learning",
    "batch_sizes",
    "three_classes",
]


def save_small(figure, path):
    """Save with a palette, which takes a third of the bytes of full colour."""
    png = io.BytesIO()
    figure.savefig(png, dpi=120)
    image = Image.open(png).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=EXAMPLES.parent / "docs" / "images")
    folder = parser.parse_args().output
    folder.mkdir(parents=True, exist_ok=True)
    for name in GALLERY:
        with plt.rc_context({"font.size": 12, "axes.titlesize": 13}):
            figure = runpy.run_path(str(EXAMPLES / f"{name}.py"))["figure"]
            save_small(figure, folder / f"{name}.png")
        plt.close(figure)
        print(folder / f"{name}.png")


if __name__ == "__main__":
    main()
