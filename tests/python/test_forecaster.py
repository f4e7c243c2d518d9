"""AdaNetForecaster, and its agreement with the command."""

import io
import pickle
import unittest

from support import Case, command

# isort: split
import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import clone

from adanet import AdaNetForecaster, AdaNetRegressor


def shops(zone=None):
    """Three shops' days, whose sales follow the weekday and a price."""
    draw = np.random.default_rng(0)
    days = pd.date_range("2024-02-01", periods=67, tz=zone)
    frame = pd.DataFrame({"shop": np.repeat([7, 8, 9], len(days)), "ds": list(days) * 3})
    frame["price"] = draw.uniform(1, 2, len(frame))
    weekday = frame["ds"].dt.day_of_week
    frame["y"] = frame["shop"] * (20 + weekday - 8 * frame["price"]) + draw.normal(size=len(frame))
    return frame, days


def forecaster():
    return AdaNetForecaster(7, series="shop", known=["price"], max_iterations=1, n_jobs=1)


class Forecaster(Case):
    def test_fitting_updating_and_the_command_agree(self):
        frame, days = shops("Europe/Paris")
        past, future = frame[frame["ds"] < days[-7]], frame[frame["ds"] >= days[-7]]
        model = clone(forecaster()).fit(past[past["ds"] < days[-9]])
        for day in days[-9:-7]:
            model.update(past[past["ds"] == day])
        forecasts = pickle.loads(pickle.dumps(model)).predict(future=future)
        pd.testing.assert_frame_equal(forecasts, model.predict(past, future))
        pd.testing.assert_frame_equal(
            forecasts[["shop", "ds"]], future[["shop", "ds"]].reset_index(drop=True)
        )
        errors = np.abs(forecasts["prediction"].to_numpy() - future["y"].to_numpy())
        scores = model.evaluate(frame)
        self.assertAlmostEqual(scores["mae"], errors.mean(), places=3)
        self.assertLess(scores["mase"], 0.4 * scores["seasonal_naive"]["mase"])

        model.save("model.safetensors")
        past.to_csv("past.csv", index=False)
        future.to_csv("future.csv", index=False)
        text = command("forecast", "model.safetensors", "past.csv", "--future", "future.csv")
        np.testing.assert_allclose(pd.read_csv(io.StringIO(text))["q0.9"], forecasts["q0.9"], 1e-6)

        loaded = AdaNetForecaster.load("model.safetensors")
        self.assertEqual((loaded.horizon, loaded.series), (7, ["shop"]))
        self.assertRaisesRegex(ValueError, "holds no history", loaded.predict)
        again = loaded.predict(pl.from_pandas(past), pl.from_pandas(future))
        np.testing.assert_array_equal(again["prediction"], forecasts["prediction"])
        self.assertRaisesRegex(ValueError, "series '7'.*'price'.*future=", model.predict)
        self.assertRaisesRegex(ValueError, "forecasts", AdaNetRegressor.load, "model.safetensors")

    def test_times_go_on_in_their_own_kind(self):
        months = pd.date_range("2017-01-01", periods=26, freq="MS")
        days = pd.date_range(end="2024-03-01", periods=26)
        kinds = [
            pd.date_range(
                end="2024-04-01", periods=26, tz="Europe/Paris"
            ),  # over a change of clocks
            pd.date_range(end="2024-04-01", periods=26, tz="Europe/London"),
            months.to_period("M"),
            pd.period_range("2000Q1", periods=26, freq="Q"),
            pd.to_timedelta(range(26), "h"),
        ]
        digits = [(months.strftime("%Y%m").astype(int), months)]
        digits += [(days.strftime("%Y%m%d").astype(int), days)]
        values = np.random.default_rng(0).normal(size=24)
        for given, times in [*zip(kinds, kinds, strict=True), *digits]:
            with self.subTest(last=given[-1]):
                model = AdaNetForecaster(2, max_iterations=1, config={"max_iteration_steps": 2})
                model.set_params(n_jobs=1).fit(pd.DataFrame({"ds": given[:-2], "y": values}))
                self.assertEqual(list(model.predict()["ds"]), list(times[-2:]))


if __name__ == "__main__":
    unittest.main()
