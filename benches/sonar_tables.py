"""Tables 8-3 and 8-4 on the real side-scan scenes, from the 60 features of Table 2-3."""

import warnings

import numpy as np
from itlrs import sonar
from itlrs.sonar.classifying import log_odds
from itlrs.sonar.examples import examples_of
from itlrs.sonar.scenes import View
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sonar_scores import BOXES, SCENES, SPLITS

REDUCERS = {
    "PCA, 1 axis": "pca",
    "MaxEnt, 3 outputs": "maxent",
    "LDA": "lda",
    "QMI forward-backward": "qmi",
    "LQMIC": "lqmic",
    "NLQMIC": "nlqmic",
}
NAVY = {
    "Attractors, best 5": sonar.AttractorClassifier(),
    "ODFC, best 5": sonar.DiscriminatoryFilter(),
}
LEVELS = 1.0, 0.95, 0.9


def candidates():
    """Each object's strongest candidate and all the clutter: features, truth and scene."""
    parts, search, features = [], sonar.Recognizer().search, sonar.Features(["table_2_3"])
    for at, (path, boxes) in enumerate(zip(SCENES["path"], BOXES, strict=True)):
        (found,) = examples_of(sonar.open_scene(path), boxes, None, [View()], search, features)
        kept = found.is_object | found.is_false_alarm
        parts.append((found.features[kept], found.is_object[kept], np.full(kept.sum(), at)))
    return map(np.concatenate, zip(*parts, strict=True))


def passed(scores, y):
    """P_FA at each of LEVELS."""
    false, true = sonar.Evaluation.of_candidates(scores, y).roc()
    return np.array([false[true >= level - 1e-9][0] for level in LEVELS])


def on_best_five(classifier, X, y):
    """As the Navy's did, it adds the feature that lowers the training rows' P_FA most."""
    some, chosen = y | (np.arange(len(y)) % 4 == 0), []

    def cost(column):
        table = X[some][:, [*chosen, column]]
        return passed(clone(classifier).fit(table, y[some]).decision_function(table), y[some]).sum()

    for _ in range(5):
        chosen.append(min(sorted(set(range(X.shape[1])) - set(chosen)), key=cost))
    return make_pipeline(FunctionTransformer(lambda table: table[:, chosen]), classifier)


def scores_of_all(X, y, known):
    warnings.simplefilter("ignore")
    X = sonar.SquashingScaler().fit(X[known]).transform(X)
    methods = {
        name: make_pipeline(sonar.reducer(key), sonar.GaussianClassifier())
        for name, key in REDUCERS.items()
    }
    navy = {name: on_best_five(classifier, X[known], y[known]) for name, classifier in NAVY.items()}
    methods |= navy | {"Their AND": sonar.Fusion(list(navy.values()), "and")}
    methods["Gradient boosting"] = HistGradientBoostingClassifier(random_state=0)
    return {name: log_odds(clone(m).fit(X[known], y[known]), X) for name, m in methods.items()}


if __name__ == "__main__":
    X, y, scenes = candidates()
    print(f"{y.sum()} objects and {(~y).sum()} false candidates")
    for split, folds in SPLITS.items():
        masks = [np.isin(scenes, train) for train, _ in folds]
        results = Parallel(-1)(delayed(scores_of_all)(X, y, known) for known in masks)
        print(f"\n| {split.capitalize()} | Total | Training | Held out | Interval of the last |")
        for name in results[0]:
            each = [(scores[name], known) for scores, known in zip(results, masks, strict=True)]
            pooled = sum(scores * ~known for scores, known in each)
            parts = [
                np.mean([passed(scores, y) for scores, _ in each], axis=0),
                np.mean([passed(scores[known], y[known]) for scores, known in each], axis=0),
                passed(pooled, y),
            ]
            evaluation = sonar.Evaluation.of_candidates(pooled, y, SCENES["run"].values[scenes])
            _, low, high = evaluation.false_alarm_probability(LEVELS[-1])
            cells = [" / ".join(f"{value:.2f}" for value in part) for part in parts]
            print(f"| {name} | {' | '.join(cells)} | {low:.2f} to {high:.2f} |")
