"""Redraw the pictures of docs/gallery.md."""

import argparse
import io
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image, ImageSequence

EXAMPLES = Path(__file__).resolve().parent
GALLERY = [
    "training",
    "perceptron",
    "gates",
    "learning_rates",
    "standardizing",
    "cost_surface",
    "not_separable",
    "online_learning",
    "batch_sizes",
    "three_classes",
    "probability",
]


def save_small(figure, path):
    """Save with a palette, which takes a third of the bytes of full colour."""
    png = io.BytesIO()
    figure.savefig(png, dpi=120)
    image = Image.open(png).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=20).save(path, optimize=True)


def save_gif(animation, path):
    """Slow enough to follow, and with a rest on the last frame."""
    animation.save(path, writer="pillow", dpi=80)
    with Image.open(path) as gif:
        frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(gif)]
    # With one palette for all frames, each stores only what has changed.
    palette = frames[-1].quantize(64, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(path, save_all=True, append_images=rest, duration=[700] * len(rest) + [2500], loop=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=EXAMPLES.parent / "docs" / "images")
    folder = parser.parse_args().output
    folder.mkdir(parents=True, exist_ok=True)
    for name in GALLERY:
        with plt.rc_context({"font.size": 12, "axes.titlesize": 13}):
            example = runpy.run_path(str(EXAMPLES / f"{name}.py"))
            if "animation" in example:
                save_gif(example["animation"], path := folder / f"{name}.gif")
            else:
                save_small(example["figure"], path := folder / f"{name}.png")
        plt.close(example["figure"])
        print(path)


if __name__ == "__main__":
    main()
