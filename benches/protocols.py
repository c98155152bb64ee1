"""The scoring rules behind every accuracy figure in the docs."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import wavfile
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.metrics import accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

DATA = Path(os.environ.get("ITLRS_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
TABLES = [
    "sonar",
    "ionosphere",
    "segmentation",
    "landsat",
    "letter",
    "optdigits",
    "spambase",
    "madelon",
]


def table_score(reducer, name, folder=DATA / "tables", metric=accuracy_score):
    """5-NN score in percent after `reducer`: on the official split, else over five seeded folds."""
    official = (folder / f"{name}_train.csv").exists()
    parts = [
        pd.read_csv(folder / f"{name}{s}.csv") for s in (["_train", "_test"] if official else [""])
    ]
    table = pd.concat(parts)
    X, y = table.iloc[:, :-1].to_numpy(float), np.unique(table["label"], return_inverse=True)[1]
    if official:
        splits = [np.split(np.arange(len(y)), [len(parts[0])])]
    else:
        splits = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    scores = []
    for train, test in splits:
        model = make_pipeline(StandardScaler(), clone(reducer), KNeighborsClassifier(5))
        scores.append(metric(y[test], model.fit(X[train], y[train]).predict(X[test])))
    return 100 * float(np.mean(scores))


def speech_sir(separator, n_sources, folder=DATA / "speech", trials=10):
    """Mean signal-to-interference ratio in dB over random speakers and random mixing matrices."""
    clips = np.array([wavfile.read(path)[1] for path in sorted(folder.glob("*.wav"))], float)
    clips = (clips - clips.mean(1, keepdims=True)) / clips.std(1, keepdims=True)
    ratios = []
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        sources = clips[rng.choice(len(clips), n_sources, replace=False)]
        mixing = rng.normal(size=(n_sources, n_sources))
        power = (clone(separator).fit((mixing @ sources).T).components_ @ mixing) ** 2
        power /= power.sum(1, keepdims=True)
        wanted = power[linear_sum_assignment(-power)]
        ratios.append(np.mean(10 * np.log10(wanted / (1 - wanted))))
    return float(np.mean(ratios))


def detection_probability(contacts, boxes, false_alarms_per_image, margin=0.005):
    """Share of boxes found at the one threshold, for all images, that allows this false-alarm rate.

    contacts: (image, x, y, score) rows, x and y as fractions of the image's width and height.
    boxes: image -> (x, y, width, height) rows in the same units; every image has an entry.
    A contact inside a box of either class finds it; any other contact is a false alarm.
    """
    allowed = int(false_alarms_per_image * len(boxes))
    best, false_alarms = {}, []
    for image, x, y, score in contacts:
        inside = [
            (image, i)
            for i, (bx, by, width, height) in enumerate(boxes[image])
            if abs(x - bx) <= width / 2 + margin and abs(y - by) <= height / 2 + margin
        ]
        for box in inside:
            best[box] = max(score, best.get(box, -np.inf))
        if not inside:
            false_alarms.append(score)
    threshold = (
        sorted(false_alarms, reverse=True)[allowed] if len(false_alarms) > allowed else -np.inf
    )
    return sum(score > threshold for score in best.values()) / sum(map(len, boxes.values()))


def sidescan(folder=DATA):
    """The labelled scenes: a table of their paths, years and runs, and each one's boxes."""
    scenes = pd.read_csv(folder / "sidescan-scenes.csv")
    scenes["path"] = [folder / "sidescan" / file for file in scenes["file"]]
    labels = [path.with_suffix(".txt").read_text().split() for path in scenes["path"]]
    return scenes, [np.array(words, float).reshape(-1, 5)[:, 1:] for words in labels]
