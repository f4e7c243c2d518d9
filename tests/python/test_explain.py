"""Explanations and directions, from Python."""

import io
import unittest

from support import QUICK, Case, command

# isort: split
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from adanet import AdaNetClassifier, AdaNetRegressor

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


if __name__ == "__main__":
    unittest.main()
