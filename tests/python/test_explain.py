"""Explanations and directions, from Python."""

import io
import unittest
import warnings

from support import QUICK, Case, command

# isort: split
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from adanet import AdaNetClassifier, AdaNetRegressor, AdaNetWarning

X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "base"])
X.index += 10
Y = 3 * X.a - X.b**2


class Explaining(Case):
    def test_values_are_the_commands(self):
        model = AdaNetRegressor(**QUICK).fit(X, Y)
        values = model.explain(X)
        self.assertEqual(list(values), ["(base)", "a", "b", "base"])
        pd.testing.assert_index_equal(values.index, X.index)
        assert_allclose(values.sum(axis=1), model.predict(X), atol=1e-9)
        model.save("model")
        X.to_csv("x.csv", index=False)
        written = pd.read_csv(io.StringIO(command("explain", "model", "x.csv")))
        self.assertEqual(list(written), list(values))
        assert_allclose(written, values, atol=1e-6)
        self.assertEqual(list(model.importance().name), ["a", "b", "base"])
        self.assertRaises(ValueError, AdaNetRegressor.load("model").importance)

    def test_a_count_sums_to_its_rows_own_exposure(self):
        hours = np.random.default_rng(1).uniform(0.5, 4, len(X))
        table = X.assign(hours=hours)
        counts = np.random.default_rng(2).poisson(hours * np.exp(X.a / 2))
        config = QUICK["config"] | {"loss": "poisson", "data": {"exposure": "hours"}}
        model = AdaNetRegressor(**QUICK | {"config": config}).fit(table, counts)
        assert_allclose(model.explain(table).sum(axis=1), model.predict(table), atol=1e-9)

    def test_an_effect_keeps_its_direction(self):
        array = X.to_numpy()
        free = AdaNetClassifier(**QUICK).fit(array, Y > -1).effect(array, 1)
        bound = AdaNetClassifier(**QUICK, increasing=[0, 1]).fit(array, Y > -1).effect(array, 1)
        self.assertEqual(list(bound), ["x1", "prob_True"])
        self.assertFalse(free.prob_True.is_monotonic_increasing)
        self.assertTrue(bound.prob_True.is_monotonic_increasing)

    def test_the_positive_class_is_told_and_can_be_chosen(self):
        y = np.where(X.a > 0.5, 1, 2)
        with self.assertWarnsRegex(AdaNetWarning, "for increasing is '1', not '2'") as caught:
            guessed = AdaNetClassifier(**QUICK, increasing="a").fit(X, y)
        self.assertEqual((guessed.positive_class_, caught.filename), (1, __file__))
        warnings.filterwarnings("error", "the positive class")
        chosen = AdaNetClassifier(**QUICK, cost=(1, 9), positive=2).fit(X, y)
        self.assertEqual(chosen.positive_class_, 2)
        likely = chosen.predict_proba(X)[:, 1]
        self.assertEqual(list(chosen.predict(X)), list(np.where(likely > 0.1, 2, 1)))
        logits = chosen.explain(X, walks=4).sum(axis=1)
        assert_allclose(1 / (1 + np.exp(-logits)), likely, atol=1e-6)

    def test_targets_are_found_and_mistakes_named(self):
        frame = X.assign(up=Y, down=-Y)
        y = frame[["up", "down"]]
        model = AdaNetRegressor(**QUICK).fit(X, y)
        values = model.explain(X, target=1, walks=4)
        assert_allclose(values.sum(axis=1), model.predict(X)[:, 1], atol=1e-9)
        self.assertEqual(model.evaluate(frame.assign(up=0), y), model.evaluate(X, y))
        self.assertRaisesRegex(ValueError, "as in target='up'", model.explain, X)
        self.assertRaisesRegex(ValueError, "y has 1 columns", model.evaluate, X, Y)
        self.assertRaisesRegex(ValueError, "no column at position 3", model.effect, X, 3)
        self.assertRaises(TypeError, model.predict_interval, X, None)
        with self.assertRaisesRegex(ValueError, r"^exposure=\.\.\. .* add loss='poisson'"):
            AdaNetRegressor(**QUICK, exposure="b").fit(X.abs(), Y.abs())


if __name__ == "__main__":
    unittest.main()
