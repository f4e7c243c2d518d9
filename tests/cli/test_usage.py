"""Help, flags, and how a config is put together."""

import json
import re
import sqlite3
import subprocess
import unittest
from contextlib import closing
from pathlib import Path

from harness import ADANET, ROOT, TINY, CommandCase, shop_csv

COMMANDS = ["search", "leaderboard", "show", "report", "evaluate", "predict", "inspect", "export"]
COMMANDS += ["compare", "explain", "forecast", "plugin new", "plugin check", "info", "help"]
PAGES = ["commands", "explain", "forecasting"]
SEARCH = ["search", "shop.csv", "--target", "price"]


class Help(CommandCase):
    def flags_of(self, command):
        text = self.adanet(*command.split(), "--help").stdout
        return re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)

    def test_every_command_is_listed_and_has_help_that_fits(self):
        overview = self.adanet("--help").stdout
        self.assert_fits(overview, 80)
        for command in COMMANDS:
            text = self.adanet(*command.split(), "--help").stdout
            self.assertIn(f"  {command} ", overview)
            self.assertTrue(text.startswith(f"Usage: adanet {command} "))
            self.assertEqual(text, self.adanet("help", *command.split()).stdout)
            self.assert_fits(text, 80)

    def test_plugin_alone_explains_both_its_commands(self):
        both = "\n".join(self.adanet("help", "plugin", word).stdout for word in ("new", "check"))
        self.assertEqual(self.adanet("plugin", "--help").stdout, both)
        self.assertEqual(self.adanet("help", "plugin").stdout, both)

    def test_the_man_page_and_the_manual_have_every_flag(self):
        man = self.adanet("help", "--man").stdout.replace("\\-", "-")
        manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in PAGES)
        for command in COMMANDS:
            flags = self.flags_of(command)
            self.assertLessEqual({"--json", "--quiet", "--help"}, set(flags))
            self.assertEqual(len(flags), len(set(flags)), command)
            for flag in flags:
                self.assertRegex(man, flag + r"\s")
                self.assertRegex(manual, flag + "[ `]")

    def test_the_library_names_settings_and_no_flags(self):
        flags = {flag for command in COMMANDS for flag in self.flags_of(command)}
        keys = set()
        for part in "adanet", "subnetworks", "ensemble", "results", "search", "api":
            for source in (ROOT / part).rglob("*.[ch]"):
                texts = " ".join(re.findall(r'"((?:[^"\\\n]|\\.)*)"', source.read_text()))
                self.assertFalse(flags & set(re.findall(r"--[a-z-]+", texts)), source)
                keys |= set(re.findall(r"`data\.(\w+)[=`]", texts))
        without_flag = {key for key in keys if f"--{key.replace('_', '-')}" not in flags}
        self.assertEqual(without_flag, {"offset", "sparse"})

    def test_completion(self):
        def complete(*words):
            script = 'source <("$0" help --bash-completion); COMP_WORDS=("$@"); '
            script += 'COMP_CWORD=$(($# - 1)); _adanet; echo "${COMPREPLY[@]}"'
            line = ["bash", "-c", script, ADANET, "adanet", *words]
            return subprocess.check_output(line, text=True).split()

        self.assertEqual(complete("p"), ["predict", "plugin"])
        self.assertEqual(complete("plugin", ""), ["new", "check"])
        self.assertEqual(complete("search", "a.csv", "--time"), ["--time", "--time-limit"])
        self.assertEqual(complete("search", "--preset", "f"), ["fast"])
        self.assertEqual(complete("plugin", "check", "--con"), ["--config"])
        self.assertEqual(complete("predict", "run", ""), [])

    def test_version_and_info(self):
        info = self.json("info")
        self.assertEqual(self.adanet("--version").stdout, f"adanet {info['version']}\n")
        self.assertIn("simple_dnn", self.adanet("info").stdout)


class Mistakes(CommandCase):
    def test_wrong_usage(self):
        for words, phrase in [
            (["serach"], "did you mean adanet search?"),
            (["plugin", "chek"], "did you mean adanet plugin check?"),
            (["xylophone"], "see adanet --help"),
            (["--json", "info"], "the command comes before"),
            (["search"], "usage: adanet search DATA..."),
            (["predict", "run"], "predict needs DATA\n"),
            (["train", "shop.csv"], "to start: adanet search"),
            (["search", ""], "empty"),
            (["info", "extra"], "'extra'"),
            ([*SEARCH, "--iteratoins=3"], "did you mean --iterations?"),
            ([*SEARCH, "--iter", "3"], "did you mean --iterations?"),
            ([*SEARCH, "-target", "y"], "did you mean --target?"),
            ([*SEARCH, "-z"], "no flag -z"),
            ([*SEARCH, "--seed"], "--seed needs a value"),
            ([*SEARCH, "--json=yes"], "takes no value"),
            ([*SEARCH, "--preset", "clasic"], "did you mean classic?"),
            ([*SEARCH, "--folds", "2.5"], "whole number"),
            ([*SEARCH, "--threads", "-1"], "whole number"),
            ([*SEARCH, "--time-limit", "nan"], "takes a number"),
            ([*SEARCH, "--time-limit", "5m"], "takes a number"),
            ([*SEARCH, "--max-flops", "1e308T"], "takes a number"),
            ([*SEARCH, "--out", ""], "empty"),
            ([*SEARCH, "--out", "-"], "directory"),
            ([*SEARCH, "--seed", "18446744073709551615"], "seed"),
            ([*SEARCH, "--set", "seed"], "KEY.PATH=VALUE"),
            ([*SEARCH, "--set", "a..b=1"], "empty"),
            ([*SEARCH, "--set", "strategies.1=all"], "a list of 0 has no item '1'"),
            ([*SEARCH, "--set", "strategies=[grow]"], "not valid JSON"),
            ([*SEARCH, "--seed", "1", "--set", "seed.x=1"], "before 'x' is not an object"),
            ([*SEARCH, "--set", "a." * 20 + "b=1"], "at most 16 steps"),
            ([*SEARCH, "--set", "batch_sise=1"], "batch_size"),
            (["search", "-", "--target", "y", "--config", "-"], "only one input"),
            (["leaderboard", "run", "--json", "--csv"], "one of"),
            (["export", "run", "-o", "x"], "needs --format"),
            (["export", "run", "--format", "c"], "needs -o"),
            (["explain", "run", "shop.csv", "--threshold", "0.3"], "--threshold"),
            (["export", "run", "--format", "c", "-o", "-"], "several files"),
            (["export", "run", "--format", "onnx", "-o", "x", "--prefix", "p"], "only for"),
        ]:
            with self.subTest(words):
                self.assert_refused(words, 2, phrase)
        self.adanet(status=2)
        self.assertEqual(sorted(p.name for p in Path().iterdir()), ["shop.csv", "tiny.json"])

    def test_a_missing_target_is_told_before_the_rows_are_read(self):
        Path("ragged.csv").write_text(shop_csv(20000) + "1,2\n")
        self.assert_refused(["search", "ragged.csv"], 2, "--target")
        self.assert_refused(["search", "ragged.csv", "-t", "price"], 1, "line 20002")

    def test_advice_names_flags_but_spares_the_users_words(self):
        Path("odd.csv").write_text("`folds`,y\n" + "".join(f"{i:03},{i % 2}\n" for i in range(9)))
        told = self.adanet("inspect", "odd.csv")
        self.assertIn("column '`folds`': codes with leading zeros; --numeric", told.stderr)
        self.assertIn("--numeric", told.stdout)
        self.assertIn("`data.numeric`", self.json("inspect", "odd.csv")["columns"][0]["reason"])
        self.assert_refused([*SEARCH, "--exposure", "size"], 2, "add --set loss=poisson")

    def test_training_keys_that_the_generator_overrules(self):
        def warnings(*words):
            words = [*SEARCH, "--iterations", "1", "--folds", "2", "--overwrite", "-q", *words]
            return self.adanet(*words).stderr

        chosen = ["--set", "optimizer.learning_rate=0.1", "--set", "epochs=2"]
        self.assertIn(
            "ignore the config's optimizer.learning_rate, epochs, because generator auto",
            warnings(*chosen, "--set", "optimizer.clip_norm=5", "--set", "batch_size=128"),
        )
        pool = 'generator={"name": "pool", "candidates": [{"steps": 5}, {}]}'
        self.assertEqual(warnings(*chosen, "--set", pool), "")

    def test_bad_config_files(self):
        for text, phrase in [
            (b'{\n"seed": 1,\n"folds": 2\n"metric": "mae"}', "bad.json, line 4, column 1"),
            (b'{"seed": 1,\n "seed": 2}', "line 2, column 2: the key 'seed' appears twice"),
            (b'{"data": {"\\u0061": "\\"", "a": 2}}', "the key 'a' appears twice"),
            (b'{"seed": 1} {}', "line 1, column 13"),
            (b'{"seed": 1', "ends too early"),
            (b"", "ends too early"),
            (b'{"seed": 01}', "column 10: a JSON number"),
            (b'{"seed": 1.}', "a JSON number"),
            (b'{"seed": 1e999}', "too large"),
            (b'{"metric": "mae\\u0000x"}', "u0000"),
            (b'{"metric": "\xe9"}', "column 13: not UTF-8"),
            ('{"seed": 1}'.encode("utf-16"), "not UTF-8"),
            (b"[1]", "JSON object"),
            (b'{"a":' * 40 + b"1" + b"}" * 40, "nested over 32"),
            (b"[" * 100000, "nested over 32"),
            (b" " * (17 << 20), "16 MiB"),
        ]:
            with self.subTest(text[:40]):
                Path("bad.json").write_bytes(text)
                self.assert_refused([*SEARCH, "--config", "bad.json"], 2, phrase)
        self.assert_refused([*SEARCH, "--config", "absent.json"], 1, "absent.json")
        self.assert_refused([*SEARCH, "--config", "."], 1, "directory")


class Layers(CommandCase):
    def first_spec(self, *words, **options):
        check = self.json("plugin", "check", "pool", *words, **options)
        return check["iterations"][0]["proposals"][0]["spec"]

    def test_set_overrides_flags_which_override_the_file_and_the_preset(self):
        self.assertEqual(self.search()["iterations"], 2)
        self.assertEqual(self.search("--iterations", "1", run="flag")["iterations"], 1)
        summary = self.search("--set", "max_iterations=3", "--iterations", "1", run="set")
        self.assertEqual(summary["iterations"], 3)

    def test_numbers_survive_exactly(self):
        exact = {"sum": 0.1 + 0.2, "big": 2**53 - 1, "tiny": 5e-324}
        config = {"generator": {"candidates": [{"name": "a", "hparams": exact}]}}
        spec = self.first_spec(
            *["--config", "-", "--set", "generator.candidates.0.hparams.set=1.0000000000000002"],
            input="\ufeff" + json.dumps(config),
        )
        self.assertEqual(spec["hparams"], exact | {"set": 1.0000000000000002})

    def test_set_takes_json_or_bare_text_and_list_positions(self):
        values = ["name=a", "hparams.text=x=y, z", 'hparams.quoted="1"', "hparams.on=true"]
        values += ["hparams.list=[1, 2]", "hparams.list.0=7", "hparams.list.2=9", r"hparams.a\.b="]
        words = [word for v in values for word in ("--set", f"generator.candidates.0.{v}")]
        self.assertEqual(
            self.first_spec(*words)["hparams"],
            {"text": "x=y, z", "quoted": "1", "on": True, "list": [7, 2, 9], "a.b": ""},
        )

    def test_set_reaches_into_an_object_that_the_file_gives_by_name(self):
        Path("tiny.json").write_text(json.dumps(TINY | {"generator": "simple_dnn"}))
        self.search("--set", "generator.layer_size=5", "--set", "ensemblers.0.adanet_beta=0.01")
        with closing(sqlite3.connect("run/results.db")) as database:
            (layers,) = database.execute(
                "SELECT layers FROM subnetworks WHERE name = 't0_1_layer_dnn'"
            ).fetchone()
        self.assertIn(5, [layer["width"] for layer in json.loads(layers)])


if __name__ == "__main__":
    unittest.main()
