"""Draws the pictures of docs/sonar.md: one simulated scene through every stage."""

from pathlib import Path

import numpy as np
from itlrs import sonar
from matplotlib import pyplot
from matplotlib.patches import Rectangle
from sklearn.pipeline import make_pipeline

FOLDER = Path(__file__).parents[1] / "docs" / "figures"
COPPER = {"cmap": "copper", "vmin": 0}


def panels(*titles, size):
    figure, axes = pyplot.subplots(1, len(titles), figsize=size, layout="constrained")
    for ax, title in zip(np.atleast_1d(axes), titles, strict=True):
        ax.set(title=title, xticks=[], yticks=[])
    return figure, axes


def save(figure, name):
    figure.savefig(FOLDER / f"sonar-{name}.jpg", dpi=90, pil_kwargs={"quality": 80})


def draw_scene(ax, scene):
    ax.imshow(scene.image, vmax=150, **COPPER)
    for x, y, width, height in scene.boxes * 512:
        corner = x - width / 2, y - height / 2
        ax.add_patch(Rectangle(corner, width, height, fill=False, color="lime"))


def candidates(scene, side):
    seabed = sonar.Normalizer()(scene.image[:, 256:] if side > 0 else scene.image[:, 255::-1])
    response = sonar.MatchedFilter()(seabed)
    near = sonar.Neighborhoods(seabed, response, sonar.cluster(response), np.arange(15))
    points = np.c_[256 + side * near.peaks.columns, near.peaks.rows] / 512
    inside = abs(points[:, None] - scene.boxes[:, :2]) < scene.boxes[:, 2:] / 2
    return near, inside.all(axis=2).any(axis=1)


if __name__ == "__main__":
    scene, others = (
        sonar.simulate(random_state=1),
        [sonar.simulate(random_state=s) for s in range(2, 22)],
    )
    figure, ax = panels("Port and starboard, with the labels", size=(5.5, 5.7))
    draw_scene(ax, scene)
    save(figure, "scene")

    seabed = sonar.Seabed.of(scene.image[:, 255::-1])
    figure, axes = panels(
        "Port, and its bottom", "Range", "and pings", "and the rest", size=(10, 5.1)
    )
    for ax, count in zip(axes, (0, 1, 2, 5), strict=True):
        image = sonar.Normalizer(sonar.Normalizer().steps[:count])(seabed.image).image
        ax.imshow(image if count else seabed.image, vmax=2.5, **COPPER)
    axes[0].plot(seabed.bottom, np.arange(512), color="cyan")
    save(figure, "normalized")

    near, is_object = candidates(scene, -1)
    figure, axes = panels("CFAR", "Matched filter", "The 15 best clusters", size=(7.6, 5.1))
    for ax, detector in zip(axes, (sonar.CFAR(), sonar.MatchedFilter()), strict=False):
        ax.imshow(detector(near.seabed), cmap="magma", vmin=0)
    axes[2].imshow(near.seabed.image, vmax=2.5, **COPPER)
    axes[2].scatter(near.peaks.columns, near.peaks.rows, 140, "none", edgecolors="cyan")
    save(figure, "detected")

    named = sonar.Features().named(near)
    titles = [
        f"{'Object' if is_object[at] else 'Clutter'}\nShadow_len {named['Shadow_len'][at]:.0f}\n"
        f"Max_eig_nor {named['Max_eig_nor'][at]:.1f}"
        for at in (0, 1, 2, 3, 14)
    ]
    figure, axes = panels(*titles, size=(10, 2.2))
    for ax, patch in zip(axes, near.image[[0, 1, 2, 3, 14]], strict=True):
        ax.imshow(patch, vmax=2.5, **COPPER)
    save(figure, "features")

    found = [candidates(each, side) for each in (*others, scene) for side in (-1, 1)]
    X = np.vstack([sonar.Features(["table_2_3"])(near) for near, _ in found])
    y, known = np.concatenate([truth for _, truth in found]), np.arange(len(X)) < 360
    figure, axes = panels("PCA", "LQMIC", size=(8, 3.6))
    for ax, name in zip(axes, ("pca", "lqmic"), strict=True):
        reducer = make_pipeline(sonar.SquashingScaler(), sonar.reducer(name, 2)).fit(
            X[known], y[known]
        )
        ax.scatter(*reducer.transform(X[~known]).T, 12, np.where(y[~known], "tab:green", "silver"))
    save(figure, "reduced")

    images, boxes = [each.image for each in others], [each.boxes for each in others]
    recognizer = sonar.Recognizer(false_alarms_per_image=0.2).fit(images, boxes)
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
    draw_scene(left, scene)
    left.set(title="Contacts above the threshold", xticks=[], yticks=[])
    for x, y, score in recognizer.detect(scene.image)[["x", "y", "score"]]:
        left.annotate(
            f"{score:.1f}",
            (x, y),
            (x + 22, y - 18),
            color="cyan",
            arrowprops={"color": "cyan", "arrowstyle": "-"},
        )
    detector = sonar.Recognizer().evaluate(images, boxes)
    for name, evaluation in (
        ("Cross-validated", recognizer.evaluation_),
        ("Detector alone", detector),
    ):
        right.step(*evaluation.curve(), where="post", label=name)
    right.set(
        xlim=(0, 5),
        xlabel="false alarms per image",
        ylabel="objects found",
        title="Simulated scenes",
    )
    right.legend()
    save(figure, "scored")
