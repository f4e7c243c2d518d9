"""leaderboard."""

import json
import re
import unittest
from pathlib import Path

from harness import CommandCase, rows_of, shop_csv, without_styles


class Leaderboard(CommandCase):
    def setUp(self):
        super().setUp()
        self.search()

    def test_json_lists_candidates_best_first(self):
        rows = self.json("leaderboard", "run")
        losses = [row["adanet_loss"] for row in rows]
        self.assertEqual(losses, sorted(losses))
        self.assertEqual(sorted(row["iteration"] for row in rows if row["selected"]), [0, 1])
        for row in rows:
            self.assertEqual(row["adanet_loss"], row["loss"] + row["complexity_regularization"])
            self.assertLessEqual({"name", "parameters", "status", "reason"}, row.keys())

    def test_filters_and_sorting(self):
        def column(key, *words):
            return [row[key] for row in self.json("leaderboard", "run", *words)]

        self.assertEqual(column("rank", "--top", "2"), [1, 2])
        self.assertEqual(set(column("iteration", "--iteration", "1")), {1})
        sizes = sorted(column("parameters"))
        self.assertEqual(column("parameters", "--sort", "params"), sizes)
        self.assertEqual(column("parameters", "--sort", "parameters", "--reverse"), sizes[::-1])
        self.assertEqual(
            sorted(column("name", "--subnetworks")), ["t0_dnn", "t0_linear", "t1_dnn", "t1_linear"]
        )
        self.assertIn("no candidates", self.adanet("leaderboard", "run", "--iteration", "9").stdout)
        self.assert_refused(["leaderboard", "run", "--sort", "los"], 2, "loss")
        self.assert_refused(["leaderboard", "absent"], 1, "absent")

    def test_the_table_fits_and_uses_more_room_when_there_is_some(self):
        narrow = self.adanet("leaderboard", "run").stdout
        self.assert_fits(narrow, 80)
        self.assertRegex(narrow, "architecture +adanet_loss +loss +penalty +rmse +params")
        self.assertIn(" 1 kept + 1 layer of 8 ", narrow)
        self.assertEqual(len(re.findall(r"\* (final|won)", narrow)), 2)
        wide = self.on_terminal("leaderboard", "run", columns=170)
        self.assert_fits(wide, 170)
        self.assertRegex(without_styles(wide), "name .* time .* reason")

    def test_twins_keep_their_architecture_and_are_said_to_tie(self):
        name = "a_name_too_long_for_its_column"
        pool = json.dumps([{"name": name, "hidden_units": [8]}])
        settings = ['strategies=["grow", "all"]', f"generator.candidates={pool}"]
        self.search(*(f"--set={setting}" for setting in settings), run="twins")
        rows = self.json("leaderboard", "twins", "--iteration", "1")
        self.assertEqual([row["outcome"] for row in rows], ["final", "tied"])
        narrow = self.adanet("leaderboard", "twins").stdout
        self.assertRegex(
            narrow, r" 1 kept \+ 1 layer of 8 .* final\n=2 .* 1 kept \+ 1 layer of 8 .* tied\n"
        )
        self.assertRegex(narrow, r" 1 layer of 8 \(all\) .* tied\n")
        wide = self.adanet("leaderboard", "twins", env={"COLUMNS": "140"}).stdout
        self.assertRegex(wide, r" t1_all +1 kept \+ 1 layer of 8 +\d")
        self.assert_fits(wide, 140)

    def test_a_wide_table_gives_the_margin_of_a_defeat(self):
        wide = self.adanet("leaderboard", "run", env={"COLUMNS": "140"}).stdout
        self.assertRegex(wide, r" lost +[-.e\d]+ above that of t0_")

    def test_the_model_is_pointed_out_unless_it_comes_first(self):
        self.assertNotIn("The model is", self.adanet("leaderboard", "run").stdout)
        for words in [["--reverse"], ["--reverse", "--top", "1"]]:
            self.assertIn("The model is #1, t1_", self.adanet("leaderboard", "run", *words).stdout)
        shown = self.on_terminal("leaderboard", "run")
        self.assertEqual(re.findall(r"\x1b\[1;32m\* (\w+)", shown), ["final"])

    def test_a_model_file_is_no_run(self):
        self.assert_refused(["leaderboard", "run/model.safetensors"], 1, "name the directory")

    def test_a_terminal_gets_one_screen(self):
        self.assertIn("1 more; --top 0", self.on_terminal("leaderboard", "run", lines=10))
        self.assertNotIn("more;", self.on_terminal("leaderboard", "run", "--top", "0", lines=10))

    def test_csv_has_every_digit_and_no_formula(self):
        self.search("--set", "generator.candidates.0.name=-1+2", run="=SUM(1,2)")
        words = ["leaderboard", "run", "=SUM(1,2)"]
        rows = rows_of(self.adanet(*words, "--csv").stdout)
        self.assertEqual(
            [float(row["adanet_loss"]) for row in rows],
            [row["adanet_loss"] for row in self.json(*words)],
        )
        self.assertEqual({row["run"] for row in rows}, {"run", "'=SUM(1,2)"})
        for row in rows:
            for cell in row.values():
                self.assertNotRegex(cell, r"^\s*[-=+@]")

    def test_runs_are_ranked_together_only_where_they_compare(self):
        Path("other.csv").write_text(shop_csv(seed=2))
        self.search("--seed", "5", run="seed")
        self.search("--split-seed", "5", run="split")
        self.search(data="other.csv", run="data")

        for key, words, falling in [
            (lambda row: row["adanet_loss"], [], False),
            (lambda row: row["adanet_loss"], ["--reverse"], True),
            (lambda row: row["metrics"]["r2"], ["--sort", "r2"], True),
        ]:
            rows = self.json("leaderboard", "run", "seed", *words)
            self.assertEqual(rows, sorted(rows, key=key, reverse=falling))
            self.assertEqual({(r["run"], r["comparable"]) for r in rows}, {("run", 1), ("seed", 1)})
        self.assertEqual(self.adanet("leaderboard", "run", "seed").stderr, "")

        done = self.adanet("leaderboard", "run", "split", "data")
        self.assertRegex(done.stderr, "split was scored on other splits.*\n.*data .* other data")
        self.assertRegex(done.stdout, r"\nB! +split .*other splits")
        self.assert_fits(done.stdout, 80)
        rows = self.json("leaderboard", "run", "data", "--top", "1")
        self.assertEqual([(r["run"], r["comparable"]) for r in rows], [("run", 1), ("data", 0)])

    def test_runs_with_other_objectives_are_ranked_apart(self):
        for words in [["--set", "loss=huber"], ["--metric", "r2"]]:
            self.search("--overwrite", *words, run="other")
            done = self.adanet("leaderboard", "run", "other")
            self.assertIn("other was scored on another objective", done.stderr)
            rows = self.json("leaderboard", "run", "other", "--top", "1")
            self.assertEqual([row["comparable"] for row in rows], [True, False])

    def test_watch_ends_with_a_finished_run(self):
        once = self.adanet("leaderboard", "run").stdout
        self.assertEqual(self.adanet("leaderboard", "run", "--watch").stdout, once)


if __name__ == "__main__":
    unittest.main()
