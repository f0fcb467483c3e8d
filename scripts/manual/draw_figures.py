"""Draw the pictures in the manual, into docs/images."""

import contextlib
import io
import re
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

import fastcluster_id as fc
from fastcluster_id import plot

IMAGES = Path(__file__).parents[2] / "docs" / "images"


def blobs(centers, size, spread):
    """`size` rows around each centre: one number, or one for each."""
    means = np.repeat(centers, size, axis=0)
    rows = np.random.default_rng(0).normal(means, spread)
    return pd.DataFrame(rows, columns=["x", "y"])


def panels(count, height=3.6):
    size = (6.0, height) if count == 1 else (3.3 * count + 0.8, height)
    _, axes = plt.subplots(1, count, figsize=size, layout="constrained", squeeze=False)
    return axes[0]


def compare(X, fits):
    for ax, (title, fit) in zip(panels(len(fits), 3.2), fits.items(), strict=True):
        plot.clusters(X, fit, ax=ax).set_title(title)


def quick_start():
    table = load_wine(as_frame=True).data
    plot.clusters(table, fc.fcm(table, 3, scale="standard"), ax=panels(1)[0])


def kmeans():
    X = blobs([(0, 0), (5, 1), (2, 5), (8, 6)], 120, 1.0)
    plot.clusters(X, fc.kmeans(X, 4), ax=panels(1)[0])


def cmeans():
    X = blobs([(0, 0), (6, 0), (3, 6)], [150, 150, 6], 0.9)
    compare(X, {fit.__name__.upper(): fit(X, 2, m=2) for fit in (fc.fcm, fc.pcm, fc.pfcm)})


def subtractive():
    X = blobs([(0, 0), (2.5, 0.5), (8, 7), (10, 5.5), (1, 8)], 100, 0.55)
    compare(X, {f"radius = {radius}": fc.subtractive(X, radius) for radius in (0.6, 0.2)})


def kmedoids():
    X = blobs([(0, 0), (10, 0), (12, 14)], [40, 40, 5], 0.8)
    compare(X, {"K-means": fc.kmeans(X, 2), "K-medoids": fc.kmedoids(X, 2)})


def hierarchical():
    X = blobs([(0, 0), (5, 0), (3, 8)], 10, 1.0)
    plot.dendrogram(fc.hierarchical(X, 3), ax=panels(1)[0])


def choosing_k():
    plot.selection(fc.select_n_clusters(load_iris().data, range(2, 7), m=2), ax=panels(1)[0])


def family():
    rng = np.random.default_rng(0)
    noise, halves = rng.normal(size=(400, 2)), np.repeat([0, 1], 200)
    small, is_far = np.arange(400) >= 320, np.arange(400) % 20 == 0
    apart = noise + np.outer(halves, [7, 0])
    kinds = {
        "Round": (apart, halves),
        "Outliers": (
            np.where(is_far[:, None], rng.uniform(-9, 60, (400, 2)), apart),
            np.where(is_far, -1, halves),
        ),
        "Stripes": (noise * [4, 0.3] + np.outer(halves, [1, 2.5]), halves),
        "Unequal": (np.where(small[:, None], 0.3 * noise + [7, 0], 2 * noise), small),
    }
    methods = ["fcm", "pcm", "pfcm", "fpcm", "noise_fcm"]
    methods += ["gustafson_kessel", "gath_geva", "fuzzy_kmedoids"]
    _, axes = plt.subplots(4, len(methods), figsize=(13, 6.6), layout="constrained")
    for row, (kind, (X, truth)) in zip(axes, kinds.items(), strict=True):
        for ax, name in zip(row, methods, strict=True):
            with warnings.catch_warnings(action="ignore"):
                fit = getattr(fc, name)(X, 2)
            plot.clusters(X, fit, ax=ax).set(xticks=[], yticks=[], xlabel="", ylabel="")
            for points in ax.collections:
                points.set_sizes(points.get_sizes() / 4)
            for text in list(ax.texts):
                text.remove()
            if key := ax.get_legend():
                key.remove()
            heading = f"{name}\n" if row[0] is axes[0, 0] else ""
            ax.set_title(f"{heading}{adjusted_rand_score(truth, fit.labels):z.2f}", fontsize=11)
        row[0].set_ylabel(kind, fontsize=11)


def figures_of(page):
    """Run a page's own examples, so that its pictures cannot drift from them."""
    text, namespace = (IMAGES.parent / page).read_text(encoding="utf-8"), {}
    plt.close("all")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for code in re.findall(r"^```python\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            with contextlib.redirect_stdout(io.StringIO()):
                exec(code, namespace)
    return [plt.figure(number) for number in plt.get_fignums()], namespace


def save(path, figure):
    """Write it with a palette, which makes the file much smaller."""
    full_color = io.BytesIO()
    figure.savefig(full_color, dpi=90)
    plt.close(figure)
    image = Image.open(full_color).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(path, optimize=True)


def main():
    plt.switch_backend("Agg")
    IMAGES.mkdir(exist_ok=True)
    for draw in (
        quick_start,
        kmeans,
        cmeans,
        subtractive,
        kmedoids,
        hierarchical,
        choosing_k,
        family,
    ):
        draw()
        save(IMAGES / f"{draw.__name__.replace('_', '-')}.png", plt.gcf())
    figures = figures_of("analysis.md")[0]
    for name, figure in zip(("map", "profiles", "silhouettes"), figures, strict=True):
        save(IMAGES / f"analysis-{name}.png", figure)
    save(IMAGES / "analisis-profil.png", figures_of("analisis.md")[0][1])
    save(IMAGES / "time-courses.png", figures_of("plots.md")[1]["figure"])


if __name__ == "__main__":
    main()
