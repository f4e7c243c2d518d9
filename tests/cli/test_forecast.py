"""Searches with --horizon, and `adanet forecast`."""

import json
import math
import random
import re
import statistics
import unittest
from datetime import date, datetime, timedelta
from pathlib import Path

from harness import CommandCase, rows_of

LINE = {"name": "pool", "candidates": [{"name": "line", "hidden_units": [], "steps": 5}]}
BARELY = ["--set", f"generator={json.dumps(LINE)}"]


def write(name, rows, header="shop,day,sales"):
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def shops(count=6, days=70, seed=0):
    """Weekly sales of very different sizes, which fall with the price, and have some gaps."""
    draw, rows = random.Random(seed), []
    for shop in range(count):
        for day in range(days):
            price = round(draw.uniform(1, 2), 2)
            sales = 10**shop * (20 + 3 * (day % 7 > 4) - 6 * price + draw.gauss(0, 0.3))
            if day > days - 15 or draw.random() > 0.05:
                name, kind = f"=s{shop}", "ab"[shop % 2]
                rows.append([name, date(2024, 1, 1) + timedelta(day), f"{sales:.3f}", price, kind])
    return rows


SHOPS = "shop,day,sales,price,kind"


class Forecasts(CommandCase):
    def words(self, horizon, *more):
        columns = ["-t", "sales", "--time", "day", "--series", "shop", "--horizon", str(horizon)]
        return ["search", "past.csv", *columns, "--iterations", "1", "-o", "run", *more]

    def fit(self, horizon, *more):
        return self.json(*self.words(horizon, "--overwrite", *more))

    def forecast(self, *words):
        return rows_of(self.adanet("forecast", "run", *words).stdout)

    def test_known_columns_states_and_scores(self):
        rows, cut = shops(), date(2024, 1, 1) + timedelta(63)
        past, future = [r for r in rows if r[1] < cut], [r for r in rows if r[1] >= cut]
        earlier = [row for row in past if row[1] < cut - timedelta(3)]
        write("past.csv", random.Random(1).sample(earlier, len(earlier)), SHOPS)
        write("future.csv", future, SHOPS)
        self.fit(7, "--known", "price")
        write("past.csv", past, SHOPS)
        whole = self.forecast("past.csv", "--future", "future.csv")
        self.assertEqual(list(whole[0]), ["shop", "day", "prediction", "q0.1", "q0.5", "q0.9"])
        self.assertEqual([row["day"] for row in whole], [str(row[1]) for row in future])
        for row in whole:
            self.assertLess(float(row["q0.1"]), float(row["prediction"]))
            self.assertLess(float(row["prediction"]), float(row["q0.9"]))

        # The future's targets are never read, and blank rows at the end stand for that file.
        write("both.csv", past + [[*r[:2], "", *r[3:]] for r in future], SHOPS)
        self.assertEqual(self.forecast("both.csv"), whole)

        scores = self.json("evaluate", "run", "past.csv", "future.csv")
        ratios = []
        for shop in sorted({row[0] for row in past}):
            values = {row[1]: float(row[2]) for row in past if row[0] == shop}
            week = timedelta(7)
            changes = [abs(v - values[d - week]) for d, v in values.items() if d - week in values]
            pairs = [(f, w) for f, w in zip(future, whole, strict=True) if f[0] == shop]
            errors = [abs(float(f[2]) - float(w["prediction"])) for f, w in pairs]
            ratios.append(statistics.mean(errors) / statistics.mean(changes))
        self.assertAlmostEqual(scores["mase"], statistics.mean(ratios), places=4)
        self.assertLess(scores["mase"], 0.35 * scores["seasonal_naive"]["mase"])

        write("prices.csv", [[r[0], r[1], r[3]] for r in rows], "shop,day,price")
        moving = ["--future", "prices.csv", "--save-state", "state.csv"]
        write("new.csv", earlier, SHOPS)
        self.forecast("new.csv", *moving)
        for back in (3, 2, 1):
            day = [r[:4] for r in past if r[1] == cut - timedelta(back)]
            write("new.csv", day, "shop,day,sales,price")
            stepped = self.forecast("new.csv", "--state", "state.csv", *moving)
        self.assertEqual(stepped, whole)
        self.assertLess(len(rows_of(Path("state.csv").read_text())), len(past))

        again = ["forecast", "run", "new.csv", "--state", "state.csv"]
        self.assert_refused(again, 1, "series '=s0'", "holds it already")
        self.assert_refused(["forecast", "run", "past.csv"], 1, "'=s0'", "'price'", "2024-03-04")
        write("bare.csv", [row[:2] for row in future], "shop,day")
        bare = ["forecast", "run", "past.csv", "--future", "bare.csv"]
        self.assert_refused(bare, 1, "series '=s0'", "'price'", "that column")
        self.assert_refused([*again, "-o", "state.csv"], 2, "state.csv")
        self.assert_refused(["predict", "run", "past.csv"], 2, "adanet forecast")

    def test_a_state_keeps_names_that_look_like_formulas(self):
        names = ["=a", "'=a", "''=a", "'-1", "'a", "a"]
        rows = [[names[int(row[0][-1])], *row[1:3], names[int(row[0][-1])]] for row in shops()]
        header, cut = "'shop,@day,=sales,-kind", date(2024, 3, 1)
        write("past.csv", [row for row in rows if row[1] < cut], header)
        write("new.csv", [row for row in rows if row[1] >= cut], header)
        columns = ["-t", "=sales", "--time", "@day", "--series", "'shop", "--horizon", "2"]
        self.json("search", "past.csv", *columns, "--iterations", "1", "-o", "run", *BARELY)
        self.forecast("past.csv", "--save-state", "state.csv")
        stepped = self.json("forecast", "run", "new.csv", "--state", "state.csv")
        self.assertEqual([row["'shop"] for row in stepped[::2]], names)
        self.assertEqual(stepped, self.json("forecast", "run", "past.csv", "new.csv"))

    def test_threads_and_resuming_change_no_byte(self):
        write("past.csv", shops(3, 40), SHOPS)
        quick = ["--known", "price", "--set", "max_iteration_steps=20"]
        self.fit(3, *quick, "--threads", "2", "--iterations", "2")
        whole = Path("run/model.safetensors").read_bytes()
        self.fit(3, *quick, "--threads", "1")
        self.json(*self.words(3, *quick, "--iterations", "2"))
        self.assertEqual(Path("run/model.safetensors").read_bytes(), whole)

    def test_frequencies_and_their_seasons(self):
        def months(step, day):
            firsts = [date(1890 + m // 12, m % 12 + 1, 1) for m in range(3, 3 + 32 * step, step)]
            return [first + timedelta(day - 1) for first in firsts]

        def every(count=32, **step):
            return [datetime(2023, 1, 2) + i * timedelta(**step) for i in range(count)]

        def days(step):
            return [time.date() for time in every(days=step)]

        cases = [
            (months(1, 1), "every month", 12),
            (months(1, 0), "every month", 12),
            (months(3, 0), "every 3 months", 4),
            (months(12, 15), "every year", 1),
            (days(1), "every day", 7),
            ([day for day in days(1) if day.weekday() < 5][:21], "every weekday", 5),
            (days(7), "every week", 1),
            (days(28), "every 4 weeks", 13),
            (every(73, hours=1), "every hour", 24),
            ([f"{time}+05:30" for time in every(minutes=15)], "every 15 minutes", 1),
            (list(range(-20, 140, 5)), "in steps of 5", 1),
        ]
        draw = random.Random(0)
        for times, frequency, season in cases:
            with self.subTest(frequency=frequency, last=times[-1]):
                kept = [time for i, time in enumerate(times[:-2]) if i != 8]
                write("past.csv", [["a", time, draw.random()] for time in kept])
                said = self.adanet(*self.words(2, "--overwrite", *BARELY)).stderr
                self.assertIn(f"{frequency}; the season is {season} ", " ".join(said.split()))
                ahead = [row["day"] for row in self.forecast("past.csv")]
                self.assertEqual(ahead, [str(time) for time in times[-2:]])

    def test_times_as_people_spell_them(self):
        months = [date(2017 + m // 12, m % 12 + 1, 1) for m in range(38)]
        quarters = [date(1893 + q // 4, q % 4 * 3 + 1, 1) for q in range(30)]
        weeks = [date(2020, 8, 3) + timedelta(7 * week) for week in range(30)]
        cases = [(months, form) for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%Y%m", "%YM%m")]
        cases += [(quarters, form) for form in ("%YQ{}", "%Y-Q{}", "Q{} %Y", "%d/%m/%Y")]
        draw = random.Random(0)
        for times, form in [*cases, (weeks, "%G-W%V")]:
            with self.subTest(form=form):
                cells = [time.strftime(form).format(time.month // 3 + 1) for time in times[:-2]]
                write("past.csv", [["a", cell, draw.random()] for cell in cells])
                said = self.adanet(*self.words(2, "--overwrite", *BARELY)).stderr
                self.assertNotIn("warning", said)
                self.assertNotIn("no value", said)
                ahead = [row["day"] for row in self.forecast("past.csv")]
                self.assertEqual(ahead, [str(time) for time in times[-2:]])

    def test_a_season_is_found_in_numbered_times(self):
        draw = random.Random(0)
        for season in (5, 24):
            wave = [math.sin(2 * math.pi * t / season) + draw.gauss(0, 0.2) for t in range(300)]
            write("past.csv", [["a", t, value + t / 20] for t, value in enumerate(wave)])
            said = self.adanet(*self.words(1, "--overwrite", *BARELY)).stderr
            self.assertIn(f"the season is {season} ", " ".join(said.split()))

    def test_random_walks_show_no_skill(self):
        draw, rows = random.Random(0), []
        for shop in range(150):
            value = 0
            rows += [[shop, t, value := value + draw.gauss(0, 1)] for t in range(30)]
        write("past.csv", rows)
        backtest = self.fit(4, "--preset", "fast")["backtest"]
        self.assertTrue(0.97 < backtest["mase"] / backtest["seasonal_naive"]["mase"] < 1.06)
        self.assertTrue(0.72 < backtest["coverage"] < 0.88)

    def test_nothing_in_the_held_out_period_is_trained_on(self):
        """A leap that every series makes there cannot be foreseen, not even from its cause."""
        draw = random.Random(0)
        rows = [
            [shop, t, draw.random() + 50 * (t == 13), draw.random() + 9 * (t == 13)]
            for shop in range(40)
            for t in range(14)
        ]
        write("past.csv", rows, "shop,day,sales,cause")
        self.fit(1, "--known", "cause", "--season", "1")
        for row in self.json("leaderboard", "run", "--subnetworks"):
            self.assertGreater(row["metric_value"], 10)

    def test_short_still_and_new_series(self):
        rows = [row[:3] for row in shops(3, 40)] + [["tiny", "2024-01-01", 5]]
        write("past.csv", rows)
        self.fit(3)
        odd = [
            [name, f"2025-01-{day:02}", value]
            for name, value in (("flat", 7), ("zero", 0))
            for day in range(1, 20)
        ]
        write("new.csv", [["tiny", "2024-01-01", 5], *odd])
        for row in self.forecast("new.csv"):
            expected = {"tiny": 5, "flat": 7, "zero": 0}[row["shop"]]
            self.assertAlmostEqual(float(row["prediction"]), expected, delta=0.5)

    def test_a_few_like_gaps_among_many_are_no_other_frequency(self):
        draw = random.Random(0)
        rows = [[shop, t, t % 3] for shop in range(5) for t in range(60) if draw.random() < 0.5]
        write("past.csv", rows + [["chance", t, 1] for t in range(0, 10, 2)])
        self.fit(1, *BARELY)
        self.assertEqual(self.forecast("past.csv")[-1]["day"], "9")
        write("past.csv", rows + [["slow", t, 1] for t in range(0, 60, 2)])
        self.assert_refused(self.words(1, "--overwrite"), 1, "series 'slow'", "cannot be mixed")

    def test_single_series_reach_the_report_only_if_asked(self):
        write("past.csv", shops(3, 40), SHOPS)
        for flags, names in (([], [None]), (["--plot-series", "1"], [None, "series '=s0'"])):
            self.fit(3, *BARELY, *flags)
            page = self.adanet("report", "run", "-o", "-").stdout
            plots, _ = json.JSONDecoder().raw_decode(page.split('"backtest_plots":')[1])
            self.assertEqual([plot["name"] for plot in plots], names)
            self.assertEqual(len(plots[0]["upper"]), 3)
            self.assertNotIn(b"=s0", Path("run/model.safetensors").read_bytes())

    def test_a_lone_series_leaves_no_value_in_the_report(self):
        draw = random.Random(0)
        write("past.csv", [["a", t, 7654300 + 99 * draw.random()] for t in range(60)])
        for flags in ([], ["--plot-series", "1"]):
            self.fit(3, *BARELY, *flags)
            page = self.adanet("report", "run", "-o", "-").stdout
            self.assertEqual(bool(re.search(r"""(?<!/mean")[:,[]76543\d\d\b""", page)), bool(flags))

    def test_refusals_name_the_series_and_the_cause(self):
        daily = [["a", date(2024, 1, 1) + timedelta(day), day % 5] for day in range(40)]
        weekly = [["b", date(2024, 1, 1) + timedelta(7 * week), week] for week in range(9)]
        noon = [["b", "2024-01-01", 1], ["b", "2024-01-02 12:00", 2]]
        for rows, horizon, phrases in (
            (daily + daily[3:4], 2, ["series 'a'", "2024-01-04 repeated"]),
            (daily + weekly, 2, ["series 'b'", "every day", "cannot be mixed"]),
            (daily + noon, 2, ["series 'b'", "12:00", "cannot be mixed"]),
            (daily + weekly[:1], 40, ["series 'a', has 40", "too long for every series"]),
        ):
            write("past.csv", rows)
            self.assert_refused(self.words(horizon), 1, *phrases)
        self.assert_refused(self.words(2, "--test", "shop.csv"), 2, "--test", "adanet evaluate")
        self.assert_refused(["search", "shop.csv", "-t", "price", "--season", "2"], 2, "--horizon")


if __name__ == "__main__":
    unittest.main()
