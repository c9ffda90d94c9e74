import json
import pickle

import ferrule as fr
import numpy as np
import pytest
from ferrule import tinyfoa
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

X, Y = load_digits(return_X_y=True)


@parametrize_with_checks([tinyfoa.Classifier(width=64, layers=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_works_in_scikit_learns_tools():
    scores = cross_val_score(tinyfoa.Classifier(width=256), X, Y, cv=2, n_jobs=2)
    assert scores.min() > 0.85


def test_partial_fit_keeps_old_classes_and_gains_new_ones():
    names = np.array(list("abcdefghij"))[Y]
    late = Y >= 5
    model = tinyfoa.Classifier(width=256).partial_fit(
        X[late], names[late], classes=np.unique(names)
    )
    assert model.predict_proba(X)[:, :5].max() == 0
    model.partial_fit(X[~late], names[~late])
    assert min(model.score(X[late], names[late]), model.score(X[~late], names[~late])) > 0.85
    model.partial_fit(X[Y == 3], names[Y == 3])
    with pytest.raises(ValueError, match="one class"):
        model.fit(X[:9, :3], [0] * 9)
    assert model.score(X, names) > 0.85
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_training_is_the_commands(command):
    folder = "/usr/share/datasets/fashion-mnist"
    words = ["--data", folder, "--limit", "2000", "--width", "128", "--epochs", "2", "--json"]
    lines = command("train", *words, "--out", "theirs.safetensors").stdout.splitlines()

    training = fr.data.first_samples(fr.data.open_dataset(folder), 2000)
    test = fr.data.open_dataset(folder, split="test", schema=training.schema)
    layers = []
    network = tinyfoa.train(training, test, width=128, epochs=2, on_layer=layers.append)
    expected = [json.loads(line)["test_accuracy"] for line in lines]
    assert_allclose([layer.test_accuracy for layer in layers], expected)
    assert network.evaluate(test).accuracy == layers[-1].test_accuracy > 0.7
    samples, _ = test.read(range(5))
    assert_array_equal(
        network.logits(samples), tinyfoa.Network.load("theirs.safetensors").logits(samples)
    )


def test_a_stopped_run_resumes_to_the_same_network():
    data = fr.data.dataset_in_memory(X, Y)
    options = {"width": 64, "epochs": 4}

    def stop(progress):
        if progress.layer == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tinyfoa.train(data, checkpoint="run", on_step=stop, **options)
    resumed = tinyfoa.train(data, checkpoint="run", resume=True, **options)
    assert_array_equal(resumed.logits(X), tinyfoa.train(data, **options).logits(X))


def test_bad_data_is_named():
    with pytest.raises(ValueError, match=r"\[1797, 64\] and \[3\]"):
        fr.data.dataset_in_memory(X, Y[:3])
    with pytest.raises(ValueError, match="its label is 2, but there are 2 classes"):
        fr.data.dataset_in_memory(X, Y, ["a", "b"]).read([2])
