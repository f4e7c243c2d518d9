"""plugin new and check, and plugins that crash."""

import os
import re
import resource
import shlex
import signal
import subprocess
import unittest
from pathlib import Path

from harness import ROOT, CommandCase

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
