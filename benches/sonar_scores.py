"""Detection on the real side-scan scenes, with each fold trained from its files alone."""

from functools import partial

import numpy as np
from itlrs import sonar
from joblib import Parallel, delayed
from PIL import Image
from protocols import detection_probability, sidescan
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut
from threadpoolctl import threadpool_limits
from timing import best_times

SCENES, BOXES = sidescan()
SPLITS = {
    "new runs": list(GroupKFold(5).split(SCENES, groups=SCENES["run"])),
    "new year": list(LeaveOneGroupOut().split(SCENES, groups=SCENES["year"])),
}


def contacts(recognizer, scenes):
    rows = []
    for at in scenes:
        width, height = Image.open(SCENES["path"][at]).size
        found = recognizer.detect(SCENES["path"][at], all=True)
        rows += [(at, x / width, y / height, score) for x, y, score in found[["x", "y", "score"]]]
    return rows


def held_out(train, test):
    recognizer = sonar.Recognizer(n_jobs=1).fit(
        list(SCENES["path"][train]), [BOXES[at] for at in train]
    )
    rows = contacts(recognizer, test)
    return rows, [row for row in rows if row[3] > recognizer.threshold_]


def evaluation(rows):
    table = np.array(rows)
    each = [table[table[:, 0] == at, 1:] for at in range(len(BOXES))]
    return sonar.Evaluation.of_scenes(each, BOXES, SCENES["run"])


def show(name, rows):
    estimates = {rate: evaluation(rows).detection_probability(rate) for rate in (1, 2, 5)}
    for rate, estimate in estimates.items():
        assert estimate.value == detection_probability(rows, dict(enumerate(BOXES)), rate)
    cells = ["{:.3f} ({:.2f} to {:.2f})".format(*estimate) for estimate in estimates.values()]
    print(f"| {name} |", " | ".join(cells), "|", flush=True)


def speed():
    """On one core, over the 1,024-pixel scenes."""
    recognizer = sonar.Recognizer().fit(list(SCENES["path"][::3]), BOXES[::3])
    large = [path for path in SCENES["path"] if Image.open(path).width == 1024]
    with threadpool_limits(1):
        calls = [(partial(decoded, path), partial(recognizer.detect, path)) for path in large]
        times = np.array([best_times(*pair, budget=0) for pair in calls])
    ratios = times[:, 1] / times[:, 0]
    print(f"Decoding and detecting, ms: {1e3 * np.median(times, axis=0).round(4)}")
    print(f"Their ratio: median {np.median(ratios):.1f}, at most {ratios.max():.1f}")


def decoded(path):
    with Image.open(path) as image:
        image.load()


if __name__ == "__main__":
    speed()
    rows = contacts(sonar.Recognizer(), range(len(BOXES)))
    kept, most = np.isfinite(evaluation(rows).objects), np.bincount([row[0] for row in rows]).max()
    print(f"The detector keeps {kept.mean():.1%} with at most {most} candidates an image")
    show("Detector alone", rows)
    for name, folds in SPLITS.items():
        results = Parallel(-1)(delayed(held_out)(*fold) for fold in folds)
        show(f"Default, {name}", [row for rows, _ in results for row in rows])
        passed = evaluation([row for _, rows in results for row in rows])
        print(
            f"  at each fold's own threshold: {np.isfinite(passed.objects).mean():.2f} found, "
            f"{len(passed.false_alarms) / len(BOXES):.2f} false alarms an image"
        )
