"""Measures TinyFoA on real data, and fails if it misses a target of docs/tinyfoa.md.

Usage: main.py FERRULE [small | watch | fashion]...
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from product import Ferrule
from real_sets import FASHION, SERIES, TABLES, fashion, small_set, watch_recordings
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SEEDS = range(5)
VISITORS = (8, 9, 10)
WINDOWS = ("--window", 100, "--group", "subject")


def mlp_accuracy(training, test, seed):
    warnings.simplefilter("ignore", ConvergenceWarning)
    mlp = make_pipeline(StandardScaler(), MLPClassifier(random_state=seed))
    return 100 * mlp.fit(*training).score(*test)


def check_small(ferrule):
    """Yields, as the other checks do, each target and whether it is met."""
    results = []
    for name in TABLES + SERIES:
        runs = []
        for seed in SEEDS:
            training, test = small_set(name, seed)
            data = ferrule.table("training", *training)
            model = ferrule.train("small", data, "--holdout", 0, "--seed", seed)
            ours = ferrule.accuracy(model, ferrule.table("test", *test))
            runs.append((ours, mlp_accuracy(training, test, seed)))
        ours, mlp = np.mean(runs, 0)
        results.append((ours, mlp))
        yield f"{name}: {ours:.1f}%, at most 4 below the MLP's {mlp:.1f}%", ours >= mlp - 4
    ours, mlp = np.mean(results, 0)
    yield f"mean: {ours:.1f}%, no less than the MLP's {mlp:.1f}%", ours >= mlp


def adaptation(ferrule, recordings, visitors, seed):
    """For each visitor, what fine-tuning on the first half of each recording does to the second.

    That is the accuracy before; its change with two exercises and with all; and for a model that
    lacked an exercise, the accuracy on that and the change in the rest.
    """
    exercises = sorted({exercise for _, exercise, _ in recordings})
    others = [each for each in recordings if each[0] not in visitors]
    flags = ("--holdout", 0, "--seed", seed)
    base = ferrule.train("base", ferrule.log("others", others), *WINDOWS, *flags)
    random = np.random.default_rng(seed)
    new = random.choice(exercises)
    fewer = ferrule.log("fewer", [each for each in others if each[1] != new])
    smaller = ferrule.train("smaller", fewer, *WINDOWS, *flags)

    def halves(visitor, half, chosen):
        own = [each for each in recordings if each[0] == visitor and each[1] in chosen]
        parts = [(visitor, name, np.array_split(rows, 2)[half]) for _, name, rows in own]
        return ferrule.log(f"half{half}-{len(chosen)}", parts)

    def tuned(model, visitor, chosen):
        return ferrule.train("tuned", halves(visitor, 0, chosen), "--from", model, *flags)

    for visitor in visitors:
        test = halves(visitor, 1, exercises)
        before = ferrule.accuracy(base, test)
        two = ferrule.accuracy(tuned(base, visitor, random.choice(exercises, 2, False)), test)
        every = ferrule.accuracy(tuned(base, visitor, exercises), test)
        grown = tuned(smaller, visitor, [new])
        rest = halves(visitor, 1, set(exercises) - {new})
        yield (
            before,
            two - before,
            every - before,
            ferrule.accuracy(grown, halves(visitor, 1, [new])),
            ferrule.accuracy(grown, rest) - ferrule.accuracy(smaller, rest),
        )


def check_watch(ferrule):
    recordings = watch_recordings()
    log = ferrule.log("watch", recordings)
    runs = [ferrule.last_line("train", "--data", log, *WINDOWS, "--seed", seed) for seed in SEEDS]
    unseen = [100 * run["test_accuracy"] for run in runs]
    spread = f"{min(unseen):.1f} to {max(unseen):.1f} by seed"
    yield f"unseen people: {np.mean(unseen):.1f}% ({spread}), at least 77%", min(unseen) >= 77

    results = np.mean([list(adaptation(ferrule, recordings, VISITORS, s)) for s in SEEDS], 0)
    for visitor, (before, two, every, added, rest) in zip(VISITORS, results, strict=True):
        lead = f"person {visitor}, from {before:.1f}%"
        yield f"{lead}: {two:+.1f} with two exercises, at least -5", two >= -5
        yield f"{lead}: {every:+.1f} with all, at least 0", every >= 0
        yield f"{lead}: {added:.1f}% on an added one, at least 80%", added >= 80
        yield f"{lead}: {rest:+.1f} on the rest then, at least -5", rest >= -5
    gain = results[:, 2].mean()
    yield f"mean with all exercises: {gain:+.1f}, at least +5", gain >= 5


def check_fashion(ferrule):
    model = ferrule.train("long", FASHION, "--width", 2000, "--epochs", 15, "--slices", 1)
    accuracy = ferrule.accuracy(model, FASHION)
    yield f"Fashion-MNIST: {accuracy:.1f}%, at least 88.5%", accuracy >= 88.5

    images, labels = fashion("train")
    model = ferrule.train("short", FASHION)
    before = ferrule.accuracy(model, FASHION)
    for pair in (0, 1), (2, 6), (5, 8):
        chosen = np.flatnonzero(np.isin(labels, pair))[:2000]
        data = ferrule.arrays("pair", images[chosen], labels[chosen])
        after = ferrule.accuracy(ferrule.train("tuned", data, "--from", model), FASHION)
        text = f"classes {pair} alone: from {before:.1f}% to {after:.1f}%, at most 5 less"
        yield text, after >= before - 5

    model = ferrule.train("local", FASHION, "--arch", "lc", "--channels", "8,16", "--limit", 30000)
    chosen = np.flatnonzero(np.isin(labels, (0, 6)))[:2000]
    data = ferrule.arrays("pair", images[chosen], labels[chosen])
    before = ferrule.accuracy(model, FASHION)
    after = ferrule.accuracy(ferrule.train("tuned", data, "--from", model), FASHION)
    text = f"lc, classes (0, 6) alone: from {before:.1f}% to {after:.1f}%, at most 5 less"
    yield text, after >= before - 5


def main():
    checks = {"small": check_small, "watch": check_watch, "fashion": check_fashion}
    names = sys.argv[2:] or checks
    if unknown := set(names) - set(checks):
        sys.exit(f"there is no check {min(unknown)}; choose among {', '.join(checks)}")
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            for target, is_met in checks[name](Ferrule(sys.argv[1], Path(folder))):
                print("met   " if is_met else "MISSED", target, flush=True)
                missed += not is_met
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
