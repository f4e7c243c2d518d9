"""search and inspect."""

import gzip
import shlex
import unittest
from pathlib import Path

from harness import IRIS, CommandCase, shop_csv

TINY_SEARCH = ["search", "shop.csv", "--target", "price", "--config", "tiny.json"]


class Search(CommandCase):
    def test_the_summary_and_progress(self):
        Path("test.csv").write_text(shop_csv(30, seed=2))
        done = self.adanet(*TINY_SEARCH, "--test", "test.csv")
        self.assertRegex(done.stdout, r"Ensemble of \d members?")
        self.assertRegex(done.stdout, r"Scores on out-of-fold rows\n +metric +ensemble +constant")
        self.assertIn("Scores on 30 rows of the test table", done.stdout)
        self.assertRegex(done.stdout, "Stopped +after 2 iterations")
        self.assertIn("adanet leaderboard shop-price.adanet", done.stdout)
        self.assertIn("regression", done.stderr)
        self.assertRegex(done.stderr, r"iter .* left .*\n +0 .*\n +1 ")
        self.assertNotRegex(done.stdout + done.stderr, "[\x1b\r]")
        self.assert_fits(done.stdout, 80)
        for name in ("results.db", "model.safetensors"):
            self.assertTrue(Path("shop-price.adanet", name).is_file())

    def test_json_is_all_that_a_quiet_search_prints(self):
        self.assertEqual(self.adanet(*TINY_SEARCH, "--quiet", "--json").stderr, "")
        summary = self.search()
        promised = {"iterations", "members", "adanet_loss", "stop_reason", "seconds", "train_flops"}
        self.assertLessEqual(promised, summary.keys())
        self.assertLess(summary["scores"]["rmse"], summary["constant"]["rmse"] / 3)

    def test_the_default_run_is_named_after_the_data(self):
        Path("in").mkdir()
        Path("in/a b.v2.csv.gz").write_bytes(
            gzip.compress(shop_csv().replace("price", "../€/m²").encode())
        )
        tiny = ["--config", "tiny.json"]
        for words, run in [
            (["in/a b.v2.csv.gz", "-t", "../€/m²"], "a_b.v2-_._€_m².adanet"),
            (["-", "-t", "price", "-t", "size"], "stdin-price-size.adanet"),
            (["shop.csv", "--set", "data.target=sold"], "shop-sold.adanet"),
        ]:
            self.assertEqual(self.json("search", *words, *tiny, input=shop_csv())["run"], run)
            self.assertTrue(Path(run, "results.db").is_file())

    def test_what_to_type_next_works_as_typed(self):
        Path("NEW.csv").write_text(shop_csv(3))
        for run in ("it's $here", "-dash"):
            steps = self.adanet(*TINY_SEARCH, f"--out={run}").stdout.split("Next\n")[1].splitlines()
            self.assertEqual(len(steps), 4)
            for step in steps:
                self.adanet(*shlex.split(step)[1:])

    def test_again_extends_or_refuses_or_overwrites(self):
        self.search()
        model = Path("run/model.safetensors").read_bytes()
        self.assert_refused([*TINY_SEARCH, "-o", "run", "--seed", "9"], 2, "seed", "--overwrite")
        self.assertEqual(Path("run/model.safetensors").read_bytes(), model)
        self.assertEqual(self.search("--iterations", "3")["iterations"], 3)

        Path("run/notes.txt").write_text("mine")
        self.assertEqual(self.search("--seed", "9", "--overwrite")["iterations"], 2)
        self.assertEqual(Path("run/notes.txt").read_text(), "mine")

    def test_a_short_limit_takes_fewer_folds_and_a_run_keeps_its_own(self):
        Path("long.csv").write_text(shop_csv(10_100))

        def folds(run, *words):
            self.adanet("search", "long.csv", "-t", "price", "-o", run, "--max-flops", "1G", *words)
            return self.json("show", run)["folds"]

        self.assertEqual(folds("hurried", "--time-limit", "0.2"), 3)
        self.assertEqual(folds("hurried"), 3)
        self.assertEqual(folds("hurried", "--overwrite"), 5)
        self.assertEqual(folds("calm", "--time-limit", "1000"), 5)
        self.assertEqual(folds("calm", "--time-limit", "0.2"), 5)
        again = ["search", "long.csv", "-t", "price", "-o", "calm", "--folds", "3"]
        self.assert_refused(again, 2, "folds was 5")

    def test_replay_trains_the_same_winners(self):
        first = self.search()
        self.assertEqual(self.search("--replay", "run", run="again")["ensemble"], first["ensemble"])

    def test_flags_reach_the_search(self):
        Path("valid.csv").write_text(shop_csv(40, seed=3))
        summary = self.search(
            *["--metric", "auc", "--positive", "no", "--ignore", "price,city", "--folds", "3"],
            *["--valid", "valid.csv", "--threads", "1", "--device", "cpu", "--split-seed", "4"],
            *["--max-flops", "1.5G", "--max-model-bytes", "2MB", "--time-limit", "1e3"],
            target="sold",
        )
        self.assertEqual(summary["metric"], "auc")
        self.assertIn("valid", summary["scored_on"])
        model = self.json("show", "run")
        self.assertEqual([column["name"] for column in model["inputs"]], ["size"])
        self.assertEqual(model["targets"][0]["labels"], ["yes", "no"])
        self.assertEqual(model["folds"], 3)

    def test_the_classic_preset_on_the_example_table(self):
        words = ["--preset", "classic", "--iterations", "2", "--set", "max_iteration_steps=200"]
        self.adanet("search", IRIS, "--target", "species", *words)
        self.assertGreater(self.json("evaluate", "iris-species.adanet", IRIS)["accuracy"], 0.85)

    def test_bad_tables_are_explained_and_leave_nothing(self):
        Path("ragged.csv").write_text(shop_csv(20) + "1,2\n" + shop_csv(5).split("\n", 1)[1])
        Path("one.csv").write_text(shop_csv().replace(",no\n", ",yes\n"))
        Path("empty.csv").touch()
        for words, status, phrases in [
            (["absent.csv", "-t", "price"], 1, ["absent.csv"]),
            (["shop.csv", "-t", "prise"], 2, ["prise", "price"]),
            (["shop.csv"], 2, ["--target"]),
            (["ragged.csv", "-t", "price"], 1, ["ragged.csv", "22"]),
            (["one.csv", "-t", "sold"], 1, ["sold"]),
            (["empty.csv", "-t", "price"], 1, ["empty.csv"]),
            (["shop.csv", "-t", "price", "--metric", "auk"], 2, ["auc"]),
            (["shop.csv", "-t", "price", "--device", "abacus"], 2, ["abacus"]),
        ]:
            with self.subTest(words):
                self.assert_refused(["search", *words], status, *phrases)
                self.assertEqual(list(Path().glob("*.adanet")), [])

    def test_colour_and_the_bar_are_for_terminals(self):
        self.assertIn("\x1b[1m", self.on_terminal(*TINY_SEARCH))
        plain = self.on_terminal(*TINY_SEARCH, "--overwrite", env={"NO_COLOR": "1"})
        self.assertNotRegex(plain, r"\x1b\[\d+m")
        self.assertNotIn(
            "\x1b", self.on_terminal(*TINY_SEARCH, "--overwrite", env={"TERM": "dumb"})
        )

    def test_a_search_goes_on_with_the_same_text_in_another_encoding(self):
        self.search()
        Path("wide.csv").write_text(Path("shop.csv").read_text("utf-8"), encoding="utf-16-le")
        model = Path("run/model.safetensors").read_bytes()
        self.search("--encoding", "utf-16le", data="wide.csv")
        self.assertEqual(Path("run/model.safetensors").read_bytes(), model)


class Inspect(CommandCase):
    def types(self, *words):
        return {c["name"]: c["type"] for c in self.json("inspect", *words)["columns"]}

    def test_columns_in_file_order(self):
        table = self.json("inspect", "-", "--target", "sold", input=shop_csv())
        self.assertEqual((table["rows"], table["task"]), (120, "binary"))
        self.assertEqual([c["name"] for c in table["columns"]], shop_csv().split()[0].split(","))
        text = self.adanet("inspect", "shop.csv").stdout
        self.assertRegex(text, r"\ncity +categorical .*(north|south|east)")
        self.assert_fits(text, 80)

    def test_each_guess_has_a_flag(self):
        rows = [
            f"{i % 7},5;'a;{i % 3}';{-200 if i < 4 else i % 9};0{i % 9 + 1}/02/2020"
            for i in range(40)
        ]
        Path("odd.txt").write_text("\n".join(["é title", *rows]), encoding="cp1252")
        table = self.json(
            *["inspect", "odd.txt", "--format", "csv", "--encoding", "windows-1252"],
            *["--skip-lines", "1", "--no-header", "--delimiter", "semicolon", "--quote", "'"],
            *["--decimal", "comma", "--missing", "-200", "--date-order", "dmy"],
            "--no-backslash-escapes",
        )
        self.assertEqual(table["rows"], 40)
        self.assertEqual(
            [(c["type"], c["missing"]) for c in table["columns"]],
            [("numeric", 0), ("categorical", 0), ("numeric", 4), ("datetime", 0)],
        )

    def test_lists_of_columns(self):
        Path("comma.csv").write_text(shop_csv().replace("city", '"city, town"'))
        types = self.types("comma.csv", "--ignore", r"city\, town,sold", "--ignore", "size")
        self.assertEqual([name for name in types if types[name] != "ignored"], ["price"])


if __name__ == "__main__":
    unittest.main()
