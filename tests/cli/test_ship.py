"""predict, evaluate, export and plugin."""

import math
import os
import re
import resource
import shlex
import signal
import subprocess
import unittest
from pathlib import Path

from harness import IRIS, ROOT, CommandCase, rows_of, shop_csv


class Predict(CommandCase):
    def predict(self, *words, **options):
        return rows_of(self.adanet("predict", *words, **options).stdout)

    def test_evaluate_scores_what_predict_gives(self):
        self.search()
        rows = self.predict("run", "shop.csv", "--keep", "id,price")
        self.assertEqual([row["id"] for row in rows], [f"{i:04}" for i in range(120)])
        errors = [(float(row["prediction"]) - float(row["price"])) ** 2 for row in rows]
        scores = self.json("evaluate", "run", "shop.csv")
        self.assertAlmostEqual(scores["rmse"], math.sqrt(sum(errors) / 120), places=3)
        self.assertLess(scores["rmse"], scores["constant"]["rmse"] / 3)
        text = self.adanet("evaluate", "run", "shop.csv").stdout
        self.assertRegex(text, f"Scores on 120 rows\n(.*\n)* +rmse +{scores['rmse']:.4g}")

    def test_files_and_standard_streams_agree(self):
        self.search()
        printed = self.adanet("predict", "run", "shop.csv").stdout
        self.assertEqual(self.adanet("predict", "run", "shop.csv", "-o", "out.csv").stdout, "")
        self.assertEqual(Path("out.csv").read_text(), printed)
        self.assertEqual(self.adanet("predict", "run", "-", input=shop_csv()).stdout, printed)
        self.assertEqual(self.on_terminal("predict", "run", "shop.csv"), printed)
        with open("run/model.safetensors", "rb") as model:
            self.assertEqual(self.adanet("predict", "-", "shop.csv", stdin=model).stdout, printed)
        self.assertEqual(
            [row["prediction"] for row in self.json("predict", "run", "shop.csv")],
            [float(row["prediction"]) for row in rows_of(printed)],
        )

    def test_classes_logits_top_k_and_one_member(self):
        member = self.search(data=IRIS, target="species")["member_list"][0]["name"]
        plain = self.predict("run", IRIS)[0]
        self.assertEqual(
            list(plain), ["prediction", "prob_setosa", "prob_versicolor", "prob_virginica"]
        )
        self.assertIn("logit_setosa", self.predict("run", IRIS, "--logits")[0])
        top = self.predict("run", IRIS, "--top-k", "2")[0]
        self.assertEqual((top["top1_label"], top["top1_prob"]), ("setosa", plain["prob_setosa"]))
        self.assertNotEqual(self.predict("run", IRIS, "--member", member)[0], plain)
        self.assert_refused(["predict", "run", IRIS, "--member", "nobody"], 2, "nobody")

    def test_threshold_and_strict(self):
        self.search(target="sold")
        labels = {row["prediction"] for row in self.predict("run", "shop.csv", "--threshold", "1")}
        self.assertEqual(labels, {"no"})
        self.assert_refused(["predict", "run", "shop.csv", "--threshold", "2"], 2, "threshold")

        Path("new.csv").write_text(shop_csv(9).replace("north", "west"))
        self.assertIn("warning", self.adanet("predict", "run", "new.csv", "--quiet").stderr)
        self.assert_refused(["predict", "run", "new.csv", "--strict", "-o", "out.csv"], 1, "west")
        self.assertEqual(list(Path().glob("*out.csv*")), [])

    def test_bad_models_and_tables(self):
        self.search()
        Path("cut").write_bytes(Path("run/model.safetensors").read_bytes()[:-9])
        self.assert_refused(["predict", "cut", "shop.csv"], 1, "cut")
        self.assert_refused(["predict", "shop.csv", "run"], 1, "shop.csv")
        self.assert_refused(["evaluate", "absent", "shop.csv"], 1, "absent")
        self.assert_refused(["predict", "run", IRIS], 1, "size")
        self.assert_refused(["predict", "run", "shop.csv", "-o", "no/where.csv"], 1, "no/where.csv")


class Export(CommandCase):
    def test_each_format(self):
        self.search()
        text = self.adanet("export", "run", "--format", "c", "--prefix", "shop", "-o", "m.c").stdout
        self.assertRegex(text, "Wrote +m.c, m.h")
        self.assertIn("Left to the caller", text)
        self.assertIn('"1.0" is not "1"', text)
        self.assertIn("shop_predict", Path("m.h").read_text())

        self.assertEqual(self.json("export", "run", "--format", "onnx", "-o", "m")["files"], ["m"])
        with open("piped", "wb") as piped:
            self.adanet("export", "run", "--format", "onnx", "-o", "-", stdout=piped)
        self.assertEqual(Path("piped").read_bytes(), Path("m").read_bytes())

        self.assertEqual(
            self.adanet("export", "run", "--format=tensorboard", "-qo", "tb").stdout, ""
        )
        self.assertTrue(list(Path("tb").rglob("*tfevents*")))


CRASHING_PLUGIN = """
#include <adanet/plugin.h>
#include <stdlib.h>

static int descend(volatile int *depth)
{
    volatile int deeper = *depth + 1;
    return descend(&deeper) + deeper;
}

static void generate(const adanet_host *host)
{
    host->propose(host, NULL, "linear");
    if (host->number(host->view, "iteration", 0) == 1)
        FAULT;
}

ADANET_PLUGIN("mine", generate)
"""


def build_plugin(*flags):
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.check_call(
        [*compiler, "-shared", "-fPIC", f"-I{ROOT}", *flags, "mine.c", "-o", "mine.so"]
    )


def limit_crash():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_STACK, (4 << 20, 4 << 20))


class Plugin(CommandCase):
    def test_a_new_plugin_builds_checks_and_searches(self):
        (build,) = re.findall(r"^  cc (.*)", self.adanet("plugin", "new", "mine").stdout, re.M)
        self.assertNotIn("minimal", Path("mine.c").read_text())
        subprocess.check_call(f"${{CC:-cc}} {build}", shell=True)

        text = self.adanet("plugin", "check", "./mine.so", "--set", "generator.width=3").stdout
        self.assertRegex(text, r"mine works.*\n\nIteration 0\n.*\n  dnn_1x3 ")
        self.assertEqual(
            self.json("plugin", "check", "./mine.so", "shop.csv", "-t", "price")["generator"],
            "mine",
        )
        summary = self.search("--set", 'generator={"name": "./mine.so", "width": 3}')
        self.assertIn("t0_dnn_1x", summary["member_list"][0]["name"])

    def test_a_crash_names_the_plugin_and_the_search_resumes(self):
        Path("mine.c").write_text(CRASHING_PLUGIN)
        search = ["search", "shop.csv", "-t", "price", "--config", "tiny.json", "-o", "run"]
        search += ["--generator", "./mine.so"]
        # A sanitizer would take the signal next, and exit in its own way.
        unhandled = os.environ.get("ASAN_OPTIONS", "") + ":handle_segv=0:handle_abort=0"
        options = {"env": {"ASAN_OPTIONS": unhandled}, "preexec_fn": limit_crash}
        for fault, status, words in [
            ("descend(&(int){0})", -signal.SIGSEGV, "crashed (SIGSEGV)"),
            ("abort()", -signal.SIGABRT, "aborted (SIGABRT)"),
            ("exit(0)", 1, "called exit()"),
        ]:
            build_plugin("-w", f"-DFAULT={fault}")
            blame = f"plugin ./mine.so {words} in iteration 1\n"
            advice = "mend the plugin, and run the same command without --overwrite"
            self.assert_refused([*search, "--overwrite"], status, blame, advice, **options)
            self.assert_refused(["plugin", "check", "./mine.so"], status, blame, "-g", **options)

        build_plugin("-w", "-DFAULT=")
        said = self.adanet(*search).stderr
        self.assertIn("the file of plugin ./mine.so has changed", said)
        self.assertRegex(said, r"winner\n +1 .*\n\n\Z")

    def test_new_never_overwrites(self):
        Path("mine.c").write_text("precious")
        os.symlink("target.c", "link.c")
        self.assert_refused(["plugin", "new", "mine"], 1, "already exists")
        self.assert_refused(["plugin", "new", "link"], 1, "already exists")
        self.assertEqual(Path("mine.c").read_text(), "precious")
        for name in ("../up", 'a"b', "a*/", "x" * 101):
            self.assert_refused(["plugin", "new", name], 2, "cannot name a plugin")
        self.assert_refused(["plugin", "new", "pool"], 2, "built-in")

    def test_check_explains_what_cannot_be_loaded(self):
        self.assert_refused(["plugin", "check", "mine.c"], 2, "compile it")
        self.assert_refused(["plugin", "check", "./absent.so"], 1, "absent.so")
        self.assert_refused(["plugin", "check", "./shop.csv"], 1, "shop.csv")


if __name__ == "__main__":
    unittest.main()
