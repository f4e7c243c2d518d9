"""Labels, results, messages, and how a fit behaves in its process."""

import contextlib
import importlib.util
import io
import os
import pickle
import signal
import sys
import threading
import unittest
import warnings
from pathlib import Path
from unittest import mock

from support import QUICK, SMALL, Case

# isort: split
import numpy as np
import pandas as pd
import polars as pl
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss
from traitlets.config import Config

from adanet import AdaNetClassifier, AdaNetRegressor, AdaNetWarning, compare, report

X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "y"])
THIRDS = np.digitize(X.a, [-0.8, 0.3])


class Images(Case):
    def test_arrays_of_images_are_read_in_any_layout(self):
        images = np.random.default_rng(0).integers(100, size=(60, 6, 8, 3), dtype=np.uint8)
        labels = np.arange(60) % 2
        images[labels == 1, :3] += 150
        model = AdaNetClassifier(folds=1, max_iterations=1).fit(images, labels)
        self.assertIn("conv", model.members().architecture[0])
        self.assertGreater(model.score(images, labels), 0.9)
        for alike in images.astype(float), images.transpose(0, 3, 1, 2):
            assert_array_equal(model.predict_proba(alike), model.predict_proba(images))
        self.assertEqual(model.predict(images[..., 0]).shape, (60,))
        with self.assertRaisesRegex(ValueError, "scale them as in training"):
            model.predict(images / 255)


class Labels(Case):
    def test_labels_come_back_as_they_went_in(self):
        for labels, survives_a_file in (
            ([10, 2, -1], True),
            ([1.0, 2.0, 10.0], True),
            ([True, False, False], True),
            ([2**60, 2**60 + 1, 2**60 + 2], True),
            (["yes", "Yes", "N/A"], True),
            (["1.10", "1.1", "007"], True),
            (["yes", "no", "yes"], True),
            (["2", "10", "1"], False),
            ([" a", "=b", "é "], False),
        ):
            with self.subTest(labels):
                y = np.array(labels)[THIRDS]
                model = AdaNetClassifier(**QUICK).fit(X, y)
                predicted = model.predict(X)
                self.assertGreater(np.mean(predicted == y), 0.9)
                assert_array_equal(model.classes_[model.predict_proba(X).argmax(1)], predicted)
                assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), predicted)
                model.save("model")
                if survives_a_file:
                    self.assertEqual(list(AdaNetClassifier.load("model").predict(X)), [*predicted])

    def test_several_targets(self):
        y = pd.DataFrame({"third": THIRDS, "sign": np.where(X.b > 0, "up", "down")})
        model = AdaNetClassifier(**QUICK).fit(X, y)
        self.assertGreater(np.mean(model.predict(X) == y.to_numpy()), 0.9)
        self.assertEqual([p.shape for p in model.predict_proba(X)], [(300, 3), (300, 2)])
        values = pl.DataFrame({"p": X.a, "q": 100 * X.b})
        self.assertGreater(AdaNetRegressor(**QUICK).fit(X, values).score(X, values), 0.9)

    def test_a_class_without_weight_has_no_probability(self):
        model = AdaNetClassifier(**QUICK).fit(X, THIRDS, sample_weight=THIRDS != 0)
        self.assertEqual(set(model.predict_proba(X)[:, 0]), {0})
        assert_array_equal(np.isnan(model.out_of_fold_).all(axis=1), THIRDS == 0)


class Results(Case):
    def test_out_of_fold_predictions_give_the_reported_score(self):
        model = AdaNetClassifier(**QUICK).fit(X, THIRDS)
        assert_allclose(
            log_loss(THIRDS, model.out_of_fold_), model.summary_["scores"]["log_loss"], rtol=1e-4
        )
        self.assertEqual(model.leaderboard().name[0], model.summary_["ensemble"])
        self.assertEqual(list(model.leaderboard(subnetworks=True).name), ["t0_small"])

    def test_a_run_resumes_and_is_not_replaced_by_mistake(self):
        model = AdaNetClassifier(run="run", **QUICK).fit(X, THIRDS)
        first = model.out_of_fold_
        assert_array_equal(model.fit(X, THIRDS).out_of_fold_, first)
        self.assertEqual(
            model.set_params(max_iterations=2).fit(X, THIRDS).summary_["iterations"], 2
        )
        with self.assertRaisesRegex(ValueError, "overwrite=True") as caught:
            model.fit(X[:200], THIRDS[:200])
        self.assertNotIn("--", str(caught.exception))
        self.assertFalse(hasattr(model, "classes_"))
        model.set_params(overwrite=True).fit(X[:200], THIRDS[:200])

    def test_a_notebook_shows_progress_and_the_ensemble(self):
        with mock.patch.dict(os.environ, IPYTHONDIR=os.getcwd()):
            shell = InteractiveShell.instance(config=Config(HistoryManager=Config(enabled=False)))
        self.addCleanup(InteractiveShell.clear_instance)
        shell.kernel = None
        with capture_output() as shown:
            model = AdaNetClassifier(**QUICK).fit(X.assign(**{"<b>": 1}), THIRDS)
        page = shown.outputs[-1].data["text/html"]
        self.assertIn('<progress value="1.000">', page)
        self.assertIn("&lt;b&gt;", page)
        self.assertIn("t0_small", shell.display_formatter.format(model)[0]["text/html"])
        self.assertIn("t0_small", model._repr_html_())
        self.assertIn("AdaNetClassifier", AdaNetClassifier()._repr_html_())

    def test_a_terminal_shows_progress_only_if_asked(self):
        for verbose in (None, True):
            with contextlib.redirect_stderr(io.StringIO()) as printed:
                AdaNetClassifier(verbose=verbose, **QUICK).fit(X, THIRDS)
            self.assertEqual("iteration 1" in printed.getvalue(), bool(verbose))


class Messages(Case):
    def test_errors_name_arguments(self):
        sentinels = np.where(X.b > 1.5, -999, X.a)
        for settings, data, words in (
            ({"preset": "quick"}, {}, "^preset"),
            ({"n_jobs": 10**6}, {}, "^n_jobs"),
            ({"random_state": "x"}, {}, "^random_state"),
            ({"time_limit": -1}, {}, "^time_limit"),
            ({"time_limit": float("nan")}, {}, "^time_limit"),
            ({"metric": "speed"}, {}, "unknown metric"),
            ({"ignore": ["c"]}, {}, "no column 'c'"),
            ({"numeric": "a", "categorical": "a"}, {}, "both categorical=... and numeric="),
            ({}, {"y": np.ones(300)}, "only one value.*check y"),
            ({}, {"y": X.a[:5]}, "y has 5 rows"),
            ({}, {"y": [None, *X.a[1:]]}, "y contains NaN"),
            ({}, {"y": sentinels}, r"missing=\[-999\]"),
            ({}, {"sample_weight": -np.ones(300)}, "sample_weight"),
            ({}, {"sample_weight": [1e9] + [1] * 299}, "check sample_weight"),
            ({}, {"groups": [1, 2]}, "groups has the shape"),
        ):
            with self.subTest(words):
                with self.assertRaisesRegex(ValueError, words) as caught:
                    AdaNetRegressor(**QUICK | settings).fit(X, **{"y": X.a + X.b} | data)
                self.assertNotIn("--", str(caught.exception))

    def test_warnings_are_pythons(self):
        leaky = X.assign(a=np.where(X.b > 1, -999, X.a))
        with self.assertWarnsRegex(AdaNetWarning, r"missing=\[-999\]") as caught:
            AdaNetClassifier(**QUICK).fit(leaky, THIRDS)
        self.assertEqual(caught.filename, __file__)
        warnings.simplefilter("error", AdaNetWarning)
        with self.assertRaises(AdaNetWarning):
            AdaNetClassifier(**QUICK).fit(leaky, THIRDS)


class Uncertainty(Case):
    def test_quantiles_and_intervals_of_two_targets(self):
        y = np.stack([X.a + X.b, 100 + X.b], axis=1)
        model = AdaNetRegressor(quantiles=np.array([0.1, 0.5, 0.9]), **QUICK).fit(X[["a"]], y)
        self.assertEqual(model.out_of_fold_.shape, y.shape)
        quantiles, intervals = model.predict_quantiles(X), model.predict_interval(X, 0.8)
        for t, truth in enumerate(y.T):
            assert_array_equal(quantiles[t][:, 1], model.predict(X)[:, t])
            for low, high in quantiles[t][:, ::2].T, intervals[t].T:
                self.assertAlmostEqual(np.mean((low <= truth) & (truth <= high)), 0.8, delta=0.07)

    def test_exposure_is_a_column_of_x(self):
        years = np.linspace(0.5, 2, len(X))
        array = np.column_stack([years, X.a])
        counts = np.random.default_rng(0).poisson(years * np.exp(X.a / 2))
        model = AdaNetRegressor(loss="poisson", exposure=0, **QUICK).fit(array, counts)
        model.save("model")
        doubled = AdaNetRegressor.load("model").predict(array * [2, 1])
        assert_allclose(doubled, 2 * model.predict(array))
        with self.assertRaisesRegex(ValueError, "no quantiles"):
            model.predict_quantiles(array)


class Process(Case):
    def test_another_thread_runs_and_ctrl_c_stops_an_endless_fit(self):
        os.mkdir("temporary")

        def interrupt_once_training():
            while not any(files for _, _, files in os.walk("temporary")):
                threading.Event().wait(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt_once_training, daemon=True).start()
        endless = QUICK | {"config": SMALL | {"steps": 10**9, "early_stopping": False}}
        with (
            mock.patch.dict(os.environ, TMPDIR=os.path.abspath("temporary")),
            self.assertRaises(KeyboardInterrupt),
        ):
            AdaNetClassifier(**endless).fit(X, THIRDS)
        self.assertEqual(os.listdir("temporary"), [])

    def test_mpirun_is_ignored(self):
        with mock.patch.dict(os.environ, OMPI_COMM_WORLD_SIZE="2", OMPI_COMM_WORLD_RANK="1"):
            self.assertGreater(AdaNetClassifier(**QUICK).fit(X, THIRDS).score(X, THIRDS), 0.9)

    def test_the_data_is_let_go(self):
        array = X.to_numpy().copy()
        references = sys.getrefcount(array)
        AdaNetClassifier(**QUICK).fit(array, THIRDS).predict(array)
        self.assertEqual(sys.getrefcount(array), references)


class Decisions(Case):
    def test_costs_segments_and_a_verified_export(self):
        sold = X.a + np.random.default_rng(1).normal(size=len(X)) > 0
        model = AdaNetClassifier(cost=(1, 4), **QUICK).fit(X, sold)
        decisions = model.predict(X)
        assert_array_equal(decisions, model.predict_proba(X)[:, 1] > 0.2)
        costs = pd.Series(1.0 * (decisions & ~sold) + 4.0 * (~decisions & sold))
        self.assertAlmostEqual(model.evaluate(X, sold)["cost"], costs.mean())
        assert_allclose(model.evaluate(X, sold, by=THIRDS)["cost"], costs.groupby(THIRDS).mean())
        for kind in ("c", "onnx") if importlib.util.find_spec("onnxruntime") else ("c",):
            exported = model.export("model", kind, threshold=0.7, verify=X)
            self.assertEqual(exported["verified"]["rows"], len(X))

    def test_runs_are_compared_and_reported(self):
        whole = AdaNetClassifier(run="whole", **QUICK).fit(X, THIRDS)
        AdaNetClassifier(run="less", ignore="a", **QUICK).fit(X, THIRDS)
        rows = compare("less", whole, metric="accuracy")
        self.assertEqual(
            rows[["run", "distinct"]].values.tolist(), [["whole", False], ["less", True]]
        )
        report("less", whole, path="both.html")
        self.assertIn('"other_runs":[{"run":"whole"', Path("both.html").read_text())
        self.assertRaisesRegex(ValueError, "run=", compare, AdaNetClassifier())


if __name__ == "__main__":
    unittest.main()
