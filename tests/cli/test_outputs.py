"""Which files a command may replace, and how it writes them."""

import json
import os
import shutil
import signal
import sqlite3
import stat
import unittest
from contextlib import closing
from pathlib import Path

from harness import PATIENCE, CommandCase, shop_csv

SEARCH = ["search", "shop.csv", "-t", "price", "--config", "tiny.json", "-o", "run"]
PREDICT = ["predict", "run", "new.csv"]
WRITERS = [PREDICT, ["report", "run"], ["export", "run", "--format", "onnx"]]
RUN_FILES = ["results.db", "results.db-wal", "results.db-shm", "results.db-journal"]
RUN_FILES += ["model.safetensors", "checkpoint.bin", "checkpoint.new", "search.lock"]
ENDLESS = ["--set", "max_iteration_steps=100000000", "--set", "checkpoint_steps=50"]


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


class WithRun(CommandCase):
    def setUp(self):
        super().setUp()
        Path("new.csv").write_text(shop_csv(seed=2))
        self.search()


class Guard(WithRun):
    def test_a_search_keeps_files_that_are_not_its_own(self):
        for name in RUN_FILES:
            for flags in ([], ["--overwrite"]):
                with self.subTest(name=name, flags=flags):
                    shutil.rmtree("run")
                    os.mkdir("run")
                    Path("run", name).write_text("my own notes\n")
                    self.assert_refused([*SEARCH, *flags], 2, name, "did not write")
                    self.assertEqual(files_in("run"), {Path("run", name): b"my own notes\n"})

    def test_other_programs_files_are_kept_within_a_run_too(self):
        header = json.dumps({"__metadata__": {"format": "pt"}}, separators=(",", ":")).encode()
        with closing(sqlite3.connect("theirs.db")) as database:
            database.execute("CREATE TABLE mine (a)")
        theirs = {
            "model.safetensors": len(header).to_bytes(8, "little") + header,
            "checkpoint.bin": b"PK\x03\x04" + bytes(range(200)),
            "results.db": Path("theirs.db").read_bytes(),
        }
        for name, contents in theirs.items():
            with self.subTest(name):
                Path("run", name).write_bytes(contents)
                before = files_in("run")
                self.assert_refused([*SEARCH, "--overwrite"], 2, name)
                self.assertEqual(files_in("run"), before)
                Path("run", name).unlink()

    def test_only_its_own_leftovers_are_removed(self):
        shutil.copy("run/model.safetensors", "run/model.safetensors.partial-1-0")
        shutil.copy("run/model.safetensors", "run/model.safetensors.partial-best")
        Path("run/checkpoint.bin.partial-1-0").write_text("mine")
        self.search()
        left = sorted(path.name for path in Path("run").glob("*partial*"))
        self.assertEqual(left, ["checkpoint.bin.partial-1-0", "model.safetensors.partial-best"])

    def test_a_name_that_adanet_chose_replaces_only_its_own_work(self):
        export = ["export", "run", "--format", "c", "-o"]
        for words, chosen in [
            ([*export, "a.c"], "a.h"),
            ([*export, "b.h"], "b.c"),
            ([*export, "c"], "c.c"),
            (["report", "run"], "run/report.html"),
            (["report", "run/results.db"], "report.html"),
        ]:
            with self.subTest(words):
                Path(chosen).write_text("mine")
                before = files_in(".")
                self.assert_refused(words, 2, chosen)
                self.assertEqual(files_in("."), before)
                Path(chosen).unlink()
                self.adanet(*words)
                self.adanet(*words)
        Path("a.c").write_text("mine")
        self.adanet(*export, "a.c")
        self.assertIn("exported by adanet", Path("a.c").read_text())

    def test_no_runs_files_are_an_output(self):
        self.search(run="other")
        os.symlink("run/checkpoint.bin", "dangling")
        os.link("run/results.db", "hard")
        paths = [f"{run}/{name}" for run in ("run", "other") for name in RUN_FILES]
        for index, path in enumerate([*paths, "dangling", "hard"]):
            words = WRITERS[index % len(WRITERS)]
            self.assert_refused([*words, "-o", path], 2, path)

    def test_the_training_table_is_known_after_moves_and_edits(self):
        def assert_kept(path):
            before = Path(path).read_bytes()
            for words in WRITERS:
                self.assert_refused([*words, "-o", path], 2, "was made from")
            self.assertEqual(Path(path).read_bytes(), before)

        os.symlink("shop.csv", "link.csv")
        assert_kept("link.csv")
        os.rename("shop.csv", "renamed.csv")
        assert_kept("renamed.csv")
        Path("shop.csv").write_text(shop_csv(rows=200))
        assert_kept("shop.csv")
        self.assertNotIn(os.getcwd().encode(), Path("run/results.db").read_bytes())

        os.unlink("shop.csv")
        for _ in range(2):
            self.adanet(*PREDICT, "-o", "shop.csv")


class AsInTheShell(WithRun):
    def setUp(self):
        super().setUp()
        self.predictions = self.adanet(*PREDICT).stdout

    def test_links_are_followed_and_kept(self):
        os.mkdir("sub")
        os.symlink("sub/next", "first")
        os.symlink("../end.csv", "sub/next")
        self.adanet(*PREDICT, "-o", "first")
        self.assertEqual(Path("end.csv").read_text(), self.predictions)
        self.assertTrue(Path("first").is_symlink() and Path("sub/next").is_symlink())
        os.symlink("loop", "loop")
        self.assert_refused([*PREDICT, "-o", "loop"], 1, "symbolic links")

    def test_hard_links_and_modes_are_kept(self):
        Path("a.csv").touch(0o640)
        self.adanet(*PREDICT, "-o", "a.csv")
        self.assertEqual(stat.S_IMODE(os.stat("a.csv").st_mode), 0o640)
        os.link("a.csv", "b.csv")
        for earlier in ("short", "long" * 10000):
            Path("a.csv").write_text(earlier)
            self.adanet("predict", "run", "absent.csv", "-o", "a.csv", status=1)
            self.assertEqual(Path("b.csv").read_text(), earlier)
            self.adanet(*PREDICT, "-o", "a.csv")
            self.assertEqual(Path("b.csv").read_text(), self.predictions)
        self.assertEqual(list(Path().glob("*partial*")), [])

    def test_a_descriptor_keeps_its_place(self):
        with open("log", "w") as log:
            number = log.fileno()
            os.symlink(f"/proc/self/fd/{number}", "link")
            for path in (f"/dev/fd/{number}", "link"):
                print("before", file=log, flush=True)
                self.adanet(*PREDICT, "-o", path, pass_fds=[number])
        self.assertEqual(Path("log").read_text(), 2 * f"before\n{self.predictions}")

    def test_a_fifo_and_the_longest_name_are_written(self):
        os.mkfifo("fifo")
        predict = self.start(*PREDICT, "-o", "fifo")
        self.assertEqual(Path("fifo").read_text(), self.predictions)
        self.assertEqual(predict.wait(PATIENCE), 0)
        self.adanet(*PREDICT, "-o", "n" * 255)
        self.assertEqual(Path("n" * 255).read_text(), self.predictions)

    def test_the_files_mode_decides_and_not_the_folders(self):
        options = {"user": 65534} if os.getuid() == 0 else {}
        os.chmod(".", 0o777)
        os.mkdir("closed")
        for path, mode in [("protected.csv", 0o444), ("closed/open.csv", 0o666)]:
            Path(path).write_text("earlier")
            os.chmod(path, mode)
        os.chmod("closed", 0o555)
        try:
            self.adanet("--version", **options)
        except PermissionError:
            self.skipTest("the command is out of an ordinary user's reach")
        self.assert_refused([*PREDICT, "-o", "protected.csv"], 1, "Permission denied", **options)
        self.assertEqual(Path("protected.csv").read_text(), "earlier")
        self.adanet(*PREDICT, "-o", "closed/open.csv", **options)
        self.assertEqual(Path("closed/open.csv").read_text(), self.predictions)


class Replacing(WithRun):
    def start_training(self, *words, checkpoint, **options):
        search = self.start(*SEARCH, *ENDLESS, *words, "--quiet", **options)
        while not Path("run", checkpoint).exists():
            self.assertIsNone(search.poll())
        return search

    def test_a_stopped_overwrite_changes_nothing_and_can_go_on(self):
        before = files_in("run")
        search = self.start_training("--overwrite", checkpoint="checkpoint.new")
        search.send_signal(signal.SIGHUP)
        self.assertEqual(search.wait(PATIENCE), 128 + signal.SIGHUP)
        after = files_in("run")
        del after[Path("run/checkpoint.new")]
        self.assertEqual(after, before)

        self.assert_refused([*SEARCH, "--seed", "9"], 2, "--overwrite")
        done = self.adanet(*SEARCH, *ENDLESS, "--time-limit", "0.2")
        self.assertIn("goes on from its checkpoint", done.stderr)
        self.assertEqual(self.json("leaderboard", "run"), [])
        self.assertEqual(
            sorted(os.listdir("run")), ["checkpoint.bin", "model.safetensors", "results.db"]
        )

    def test_a_search_leaves_a_folder_that_has_become_anothers(self):
        shutil.move("run", "other")
        search = self.start_training(checkpoint="checkpoint.bin")
        search.send_signal(signal.SIGSTOP)
        os.waitpid(search.pid, os.WUNTRACED)
        shutil.rmtree("run")
        shutil.move("other", "run")
        before = files_in("run")
        search.send_signal(signal.SIGCONT)
        self.assertEqual(search.wait(PATIENCE), 1)
        self.assertEqual(files_in("run"), before)

    def test_a_path_too_long_for_sqlite_is_named_as_such(self):
        deep = "/".join(["d" * 200] * 3)
        self.assert_refused([*SEARCH[:-1], deep], 1, "too long")
        self.assertEqual(os.listdir(deep), [])


if __name__ == "__main__":
    unittest.main()
