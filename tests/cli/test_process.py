"""Signals, pipes, failed writes, and outputs that would destroy inputs."""

import json
import os
import resource
import signal
import time
import unittest
from pathlib import Path

from harness import PATIENCE, CommandCase, shop_csv

SEARCH = ["search", "shop.csv", "-t", "price", "--config", "tiny.json", "-o", "run"]
PRINTERS = [
    ["predict", "run", "shop.csv"],
    ["leaderboard", "run"],
    ["show", "run", "--json"],
    ["report", "run", "-o", "-"],
    ["export", "run", "--format", "onnx", "-o", "-"],
    ["--help"],
]


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def limit_memory_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))


class Signals(CommandCase):
    def start_endless_search(self):
        """Returns once an iteration is done."""
        search = self.start(*SEARCH, "--iterations", "1000000")
        for line in search.stderr:
            if line.split()[0] == "0":
                return search
        self.fail("the search ended")

    def test_a_signal_saves_the_search(self):
        for number, status in [(signal.SIGINT, 130), (signal.SIGTERM, 143)]:
            with self.subTest(number):
                search = self.start_endless_search()
                search.send_signal(number)
                output, errors = search.communicate(timeout=PATIENCE)
                self.assertEqual((search.returncode, output), (status, ""))
                self.assertIn("run the same command again", errors)
                self.assertIn("interrupted", self.adanet("leaderboard", "run").stdout)

                done = 1 + max(row["iteration"] for row in self.json("leaderboard", "run"))
                self.assertGreater(self.search("--iterations", str(done + 1))["iterations"], done)
                os.rename("run", f"run{number}")

    def test_a_second_signal_stops_at_once(self):
        os.mkfifo("slow.csv")
        search = self.start("search", "slow.csv", "-t", "price")
        with open("slow.csv", "w"):  # returns once the search is reading
            search.send_signal(signal.SIGINT)
            self.assertIn("second Ctrl-C", search.stderr.readline() + search.stderr.readline())
            time.sleep(0.2)  # two signals within 0.1 s count as one
            search.send_signal(signal.SIGINT)
            self.assertEqual(search.wait(PATIENCE), 130)

    def test_watch_follows_a_live_search_which_no_other_may_join(self):
        search = self.start_endless_search()
        watch = self.start("leaderboard", "run", "--watch", "--top", "1")
        self.assertIn("live", watch.stdout.readline())
        self.assert_refused(SEARCH, 1, "run")
        search.terminate()
        search.communicate(timeout=PATIENCE)
        self.assertIn("interrupted", watch.stdout.read())
        self.assertEqual(watch.wait(PATIENCE), 0)

    def test_an_interrupted_prediction_leaves_no_file(self):
        self.search()
        os.mkfifo("slow.csv")
        predict = self.start("predict", "run", "slow.csv", "-o", "out.csv")
        with open("slow.csv", "w") as slow:
            slow.write(shop_csv())
            slow.flush()
            predict.terminate()
        self.assertEqual(predict.wait(PATIENCE), 143)
        self.assertEqual(list(Path().glob("*out.csv*")), [])

    def test_no_thread_is_started_at_load_and_no_core_is_lost(self):
        os.mkfifo("slow.json")
        search = self.start(*SEARCH, "--config", "slow.json")
        with open("slow.json", "w"):
            self.assertEqual(len(os.listdir(f"/proc/{search.pid}/task")), 1)
            self.assertEqual(os.sched_getaffinity(search.pid), os.sched_getaffinity(0))


class Writes(CommandCase):
    def closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        return writer

    def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(self):
        self.search()
        for words in PRINTERS:
            with self.subTest(words), open("/dev/full", "w") as full:
                self.assertEqual(self.adanet(*words, stdout=self.closed_pipe()).stderr, "")
                self.assert_refused(words, 1, "No space left", stdout=full)

    def test_a_closed_pipe_hides_no_other_failure(self):
        self.search()
        for words in (["predict", "run", "absent.csv"], ["leaderboard", "absent"]):
            self.assert_refused(words, 1, "absent", stdout=self.closed_pipe())

    def test_a_search_outlives_the_reader_of_its_progress(self):
        self.adanet(*SEARCH, stderr=self.closed_pipe())
        self.assertIn("finished", self.adanet("leaderboard", "run").stdout)

    def test_closed_streams_do_not_leak_into_files(self):
        self.adanet(*SEARCH, status=1, preexec_fn=lambda: (os.close(1), os.close(2)))
        self.assertIn("finished", self.adanet("leaderboard", "run").stdout)

    def test_a_file_size_limit_is_an_error_that_leaves_nothing(self):
        self.assert_refused(SEARCH, 1, "run", preexec_fn=limit_files_to(2000))
        self.search()
        before = sorted(Path().iterdir())
        for words in (["predict", "run", "shop.csv", "-o", "out.csv"], ["plugin", "new", "mine"]):
            self.assert_refused(words, 1, "File too large", preexec_fn=limit_files_to(100))
        self.assertEqual(sorted(Path().iterdir()), before)

    def test_no_output_replaces_an_input(self):
        self.search()
        os.symlink("shop.csv", "soft.csv")
        os.link("run/model.safetensors", "hard.h")
        Path("data").mkdir()
        Path("data/results.db").write_text(shop_csv())
        files = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
        for words in [
            ["predict", "run", "shop.csv", "-o", "./shop.csv"],
            ["predict", "run", "shop.csv", "-o", "soft.csv"],
            ["predict", "run", "shop.csv", "-o", "run/results.db"],
            ["predict", "run/model.safetensors", "shop.csv", "-o", "hard.h"],
            ["report", "run", "-o", "run/model.safetensors"],
            ["report", "run/results.db", "-o", "run/model.safetensors"],
            ["export", "run", "--format", "onnx", "-o", "run/model.safetensors"],
            ["export", "hard.h", "--format", "c", "-o", "hard.c"],
            ["search", "data/results.db", "-t", "price", "-o", "data", "--overwrite"],
            [*SEARCH, "--replay", "run", "--overwrite"],
        ]:
            with self.subTest(words):
                self.assert_refused(words, 2)
        with open("shop.csv") as source, open("shop.csv", "a") as end:
            self.assert_refused(["predict", "run", "-", "-o", "shop.csv"], 2, stdin=source)
            self.assert_refused(["predict", "run", "shop.csv"], 2, stdout=end)
        self.assertEqual({p: p.read_bytes() for p in Path().rglob("*") if p.is_file()}, files)


class MemoryLimits(CommandCase):
    """Batch systems limit a job's address space."""

    def with_spare(self, megabytes):
        """Limits it to that much more than the command takes to start."""
        if self.json("info")["isa"] == "blas":
            self.skipTest("this CPU's products need OpenBLAS's buffers")
        for size in range(20 << 20, 400 << 20, 20 << 20):
            if self.start("--version", preexec_fn=limit_memory_to(size)).wait(PATIENCE) == 0:
                return limit_memory_to(size + (megabytes << 20))
        self.skipTest("the command takes too much to start, as under a sanitizer")

    def test_a_small_search_needs_less_than_one_buffer_of_openblas(self):
        self.adanet(*SEARCH, "--threads", "1", preexec_fn=self.with_spare(60))

    def test_openblas_without_room_is_refused_rather_than_left_to_hang(self):
        options = {"env": {"ADANET_ISA": "blas"}, "preexec_fn": self.with_spare(100)}
        self.assert_refused([*SEARCH, "--threads", "1"], 1, "ulimit -v", **options)

    def test_subnetworks_that_fit_only_one_by_one_are_not_all_started(self):
        """Each takes over 100 MB, and lockstep has them all under way at once."""
        pool = {"name": "pool", "candidates": [{"hidden_units": [1450, 1450]}] * 6}
        words = ["--preset", "classic", "--set", f"generator={json.dumps(pool)}", "--threads", "1"]
        words += ["--set", "max_iteration_steps=1", "--iterations", "1"]
        done = self.adanet(*SEARCH, *words, preexec_fn=self.with_spare(220))
        self.assertIn("beside the subnetworks before it", done.stderr)
        self.adanet("predict", "run", "shop.csv")


class OpenBlas(CommandCase):
    def test_its_settings_change_no_byte_of_a_model(self):
        if self.json("info")["isa"] == "blas":
            self.skipTest("this CPU's products are OpenBLAS's")
        models = set()
        for core, threads in ("Prescott", "1"), ("Haswell", "2"):
            settings = {"OPENBLAS_CORETYPE": core, "OPENBLAS_NUM_THREADS": threads}
            self.adanet(*SEARCH, "--overwrite", env=settings)
            models.add(Path("run/model.safetensors").read_bytes())
        self.assertEqual(len(models), 1)


if __name__ == "__main__":
    unittest.main()
