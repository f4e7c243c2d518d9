"""Frames and arrays of every make, and their columns."""

import decimal
import io
import json
import unittest

from support import QUICK, SMALL, Case, command

# isort: split
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from numpy.testing import assert_allclose, assert_array_equal

from adanet import AdaNetClassifier, AdaNetRegressor, AdaNetWarning

ROWS = 400


def customers(seed=0):
    """A column of each kind, most with gaps, and two targets that depend on them."""
    random = np.random.default_rng(seed)

    def gaps(values):
        return pd.Series(values).mask(random.random(ROWS) < 0.05)

    moments = pd.to_datetime(random.integers(1.4e12, 1.7e12, ROWS), unit="ms")
    X = pd.DataFrame(
        {
            "id": np.arange(ROWS) + 1,
            "amount": gaps(random.lognormal(size=ROWS)),
            "visits": gaps(pd.array(random.poisson(20, ROWS), dtype="Int16")),
            "city": gaps(random.choice(["Zürich", "NA", "a,b", "a longer name than 12"], ROWS)),
            "zip": random.choice(["00501", "02134", "90210"], ROWS),
            "plan": gaps(pd.Categorical(random.choice(["gold", "free"], ROWS))),
            "ticket": pd.Categorical([f"t{i}x" for i in random.permutation(ROWS)]),
            "card": 2**60 + random.integers(0, 4, ROWS),
            "active": random.random(ROWS) < 0.5,
            "price": [decimal.Decimal(int(n)).scaleb(-2) for n in random.integers(0, 9999, ROWS)],
            "day": gaps(moments.date),
            "clock": moments.time,
            "seen": gaps(moments.tz_localize("UTC").tz_convert("America/New_York")),
        }
    )
    value = X.amount.fillna(1) + 2 * X.active + X.card % 4 + X.seen.dt.hour.fillna(12) / 6
    return X, value.rename("value"), np.where(value > value.median(), "high", "low")


def search_file(frame, *flags):
    frame.to_csv("t.csv", index=False)
    with open("config.json", "w") as file:
        json.dump(SMALL | {"max_iterations": 1, "folds": 2, "threads": 1}, file)
    words = ["--config", "config.json", "--out", "run", "--overwrite", "--json", *flags]
    return json.loads(command("search", "t.csv", *words))


def predict_file(model, frame):
    frame.to_csv("new.csv", index=False)
    return pd.read_csv(io.StringIO(command("predict", model, "new.csv")))


def types_of(model):
    return dict(zip(model.columns_.name, model.columns_.type, strict=True))


class LikeFiles(Case):
    def test_a_frame_scores_as_its_file(self):
        for seed in range(3):
            X, value, label = customers(seed)
            weights, groups = np.arange(ROWS) % 4, np.arange(ROWS) // 3
            for estimator, y in ((AdaNetRegressor, value), (AdaNetClassifier, label)):
                summary = search_file(X.assign(y=y), "-t", "y")
                for kind in (pd.DataFrame, pl.from_pandas, pa.Table.from_pandas):
                    with self.subTest(seed=seed, estimator=estimator, kind=kind):
                        model = estimator(**QUICK).fit(kind(X), y)
                        self.assertEqual(model.summary_["scores"], summary["scores"])
            extras = X.assign(y=label, w=weights, g=groups)
            summary = search_file(extras, "-t", "y", "--weight", "w", "--group", "g")
            model = AdaNetClassifier(**QUICK).fit(X, label, sample_weight=weights, groups=groups)
            self.assertEqual(model.summary_["scores"], summary["scores"])

    def test_later_rows_are_held_out_as_in_a_file(self):
        X, value, _ = customers()
        X = X.assign(seen=X.seen.ffill().bfill())
        summary = search_file(X.assign(y=value), "-t", "y", "--time", "seen")
        model = AdaNetRegressor(time="seen", **QUICK).fit(X, value)
        self.assertEqual(model.summary_["scores"], summary["scores"])
        held_out = ~np.isnan(model.out_of_fold_)
        self.assertGreater(X.seen[held_out].min(), X.seen[~held_out].max())

    def test_models_pass_both_ways(self):
        X, value, label = customers()
        model = AdaNetClassifier(**QUICK).fit(X, label)
        model.save("python.safetensors")
        printed = predict_file("python.safetensors", X)
        assert_allclose(printed[["prob_high", "prob_low"]], model.predict_proba(X), rtol=1e-6)

        X = X.assign(born=20000101 + np.arange(ROWS) % 28 + np.arange(ROWS) % 11 * 10000)
        search_file(X.assign(y=value + X.born // 10000 - 2000), "-t", "y")
        loaded = AdaNetRegressor.load("run")
        self.assertEqual(types_of(loaded)["born"], "datetime")
        assert_allclose(loaded.predict(X), predict_file("run", X).prediction, rtol=1e-6)
        assert_array_equal(loaded.predict(X.to_numpy()), loaded.predict(X))
        self.assertGreater(len(loaded.leaderboard()), 0)
        loaded.save("again.safetensors")
        with open("again.safetensors", "rb") as again, open("run/model.safetensors", "rb") as first:
            self.assertEqual(again.read(), first.read())
        with self.assertRaisesRegex(ValueError, "predicts a number"):
            AdaNetClassifier.load("run")


class Types(Case):
    def test_types_are_binding_but_identifiers_and_codes_are_found(self):
        X, value, _ = customers()
        digits = np.arange(ROWS) % 30
        X = X.assign(
            text=digits.astype(str),
            stamp=20180301 + digits,
            level=pd.Categorical(digits),
            mixed=[int(n) if n else "n/a" for n in digits],
            bin=pd.cut(digits, 3),
            wait=pd.to_timedelta(digits, unit="h"),
        )
        expected = {
            "ignored": ["id", "ticket"],
            "categorical": ["text", "level", "card", "zip", "bin", "active"],
            "numeric": ["stamp", "mixed", "price", "wait"],
            "datetime": ["day", "clock", "seen"],
        }
        types = types_of(AdaNetRegressor(**QUICK).fit(X, value))
        for kind, names in expected.items():
            self.assertEqual({name: types[name] for name in names}, dict.fromkeys(names, kind))
        types = types_of(AdaNetRegressor(numeric="text", categorical=[2], **QUICK).fit(X, value))
        self.assertEqual((types["text"], types["visits"]), ("numeric", "categorical"))

    def test_the_layout_of_numbers_changes_nothing(self):
        X = np.random.default_rng(0).integers(0, 100, (ROWS, 3))
        y = X @ [1, 2, 3]
        expected = AdaNetRegressor(**QUICK).fit(X, y).predict(X)
        table = pa.table(list(X.T), names=list("abc"))
        for i, same in enumerate(
            [
                *(X.astype(dtype) for dtype in ("u1", "f2", "f4", ">f8", ">i4", "g", object)),
                np.asfortranarray(X),
                np.repeat(X, 2, axis=1)[:, ::2],
                X.tolist(),
                pd.DataFrame(X, copy=False),
                pd.DataFrame(X, index=np.arange(ROWS)[::-1], dtype="int64[pyarrow]"),
                pa.concat_tables([table[:7], table[7:7], table[7:]]),
                table.to_batches()[0],
                pl.DataFrame(X),
            ]
        ):
            with self.subTest(i):
                assert_array_equal(AdaNetRegressor(**QUICK).fit(same, y).predict(same), expected)

    def test_other_types_are_refused_by_name(self):
        X, value, _ = customers()
        for cell, kind in (([1], "list"), ({"a": 1}, "struct"), (b"x", "binary")):
            with self.assertRaisesRegex(ValueError, f"column 'odd': its type is {kind}"):
                AdaNetRegressor(**QUICK).fit(X.assign(odd=[cell] * ROWS), value)


class Columns(Case):
    def setUp(self):
        super().setUp()
        self.X, value, _ = customers()
        self.model = AdaNetRegressor(**QUICK).fit(self.X, value, sample_weight=np.ones(ROWS))
        self.expected = self.model.predict(self.X)

    def test_order_and_extras_change_nothing(self):
        X = self.X
        for same in (X[X.columns[::-1]], X.assign(more=1), X.drop(columns="id"), pl.from_pandas(X)):
            assert_array_equal(self.model.predict(same), self.expected)
        self.assertEqual(self.model.predict(X[:0]).shape, (0,))

    def test_an_array_goes_by_position(self):
        with self.assertWarnsRegex(UserWarning, "feature names") as caught:
            assert_array_equal(self.model.predict(self.X.to_numpy()), self.expected)
        self.assertEqual(caught.filename, __file__)

    def test_wrong_columns_are_refused(self):
        X = self.X
        for wrong, words in (
            (X.drop(columns="amount"), "no column 'amount'"),
            (X.rename(columns={"city": "town"}), "no column 'city'"),
            (X.rename(columns={"zip": "city"}), "several columns named 'city'"),
            (X.assign(amount=X.city), "'amount' held numbers"),
            (X.assign(amount=X.seen), "'amount' held numbers"),
            (X.assign(seen=X.amount), "'seen' held dates"),
            (X.to_numpy()[:, 1:], "12 features"),
            (X.amount, "2-dimensional"),
        ):
            with self.subTest(words):
                with self.assertRaisesRegex(ValueError, words) as caught:
                    self.model.predict(wrong)
                self.assertNotIn("--", str(caught.exception))

    def test_a_new_category_is_a_warning_at_the_callers_line(self):
        with self.assertWarnsRegex(AdaNetWarning, "unseen.*'`folds`'") as caught:
            self.model.predict(self.X.assign(city="`folds`"))
        self.assertEqual(caught.filename, __file__)


if __name__ == "__main__":
    unittest.main()
