"""Searches under Open MPI's own mpirun, whose ranks talk through this machine's shared memory."""

import json
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import unittest
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from harness import ADANET, PATIENCE, TINY, CommandCase, environment, rows_of, shop_csv

LIBRARY = Path(os.environ.get("LIBRARY", Path(ADANET).parents[1] / "packaging/libadanet.so"))
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Open MPI leaks as it starts.
    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0",
}
# Open MPI 5 refuses to be kept to the loopback interface.
LOOPBACK = {"OMPI_MCA_oob_tcp_if_include": "lo"}

HIDDEN = {"type": "dense", "units": 12, "activation": "tanh", "dropout": 0.2}
INPUTS = [{"type": "numeric"}, {"type": "embedding", "units": 3}]
# Workers need the leader for these: as an offset, and as a teacher.
POOL = [
    {"name": "linear", "hidden_units": []},
    {"name": "rest", "inputs": INPUTS, "layers": [HIDDEN], "fit": "residual"},
    {"name": "taught", "inputs": INPUTS, "layers": [HIDDEN], "fit": "adaptive", "resample": 0.8},
]
APART = TINY | {"generator": {"name": "pool", "candidates": POOL}, "folds": 3, "batch_size": 17}
LOCKSTEP = APART | {"preset": "classic", "folds": 1, "optimizer": {"learning_rate": 0.01}}
MATRIX = {"name": "complexity_regularized", "mixture_weight_type": "matrix"}

needs_stand_in = unittest.skipUnless(
    "ADANET_MODULE_PATH" in os.environ, "ADANET_MODULE_PATH does not name the stand-in"
)


@cache
def open_mpi_version():
    """The major version of mpirun, or None if there is none or it is another MPI's."""
    if not shutil.which("mpirun"):
        return None
    found = re.search(rb"Open MPI\) (\d+)", subprocess.check_output(["mpirun", "-V"]))
    return found and int(found[1])


def search_words(config, run="ranks", data="shop.csv"):
    Path(f"{run}.json").write_text(json.dumps({"threads": 1} | config))
    return ["search", data, "-t", "price", "--config", f"{run}.json", "-o", run, "--json"]


def model(run):
    return Path(run, "model.safetensors").read_bytes()


def summaries(run):
    with closing(sqlite3.connect(f"{run}/results.db")) as database:
        return database.execute("SELECT value FROM summaries WHERE tag LIKE '%loss'").fetchall()


def importance(run):
    with closing(sqlite3.connect(f"{run}/results.db")) as database:
        (text,) = database.execute("SELECT value FROM facts WHERE key = 'diagnostics'").fetchone()
    return json.loads(text)["importance"]


def rank_process(job, rank):
    threads = Path(f"/proc/{job.pid}/task").glob("*/children")
    for child in " ".join(thread.read_text() for thread in threads).split():
        if f"\0OMPI_COMM_WORLD_RANK={rank}\0" in "\0" + Path(f"/proc/{child}/environ").read_text():
            return int(child)
    raise AssertionError(f"rank {rank} has ended already")


class ClusterTest(CommandCase):
    def launch(self, *commands):
        """Each command is one rank's. A shell picks it, as mpirun 5.0.7 crashes on `A : B`."""
        cases = [f"{rank}) exec {shlex.join(words)};;" for rank, words in enumerate(commands)]
        script = f"case $OMPI_COMM_WORLD_RANK in {' '.join(cases)} esac"
        options = ["-n", str(len(commands)), "--oversubscribe", "--bind-to", "none"]
        job = subprocess.Popen(
            ["mpirun", *options, "sh", "-c", script],
            env=environment(**OPEN_MPI, **(LOOPBACK if open_mpi_version() < 5 else {})),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.terminate)
        return job

    def finish(self, job, status=0):
        out, err = job.communicate(timeout=PATIENCE)
        self.assertEqual(job.returncode, status, err)
        return out, err

    def on_ranks(self, count, config):
        """The summary, which must come once, and the messages."""
        out, err = self.finish(self.launch(*[[ADANET, *search_words(config)]] * count))
        self.assertEqual(err.count(f"{count} ranks train"), 1, err)
        return json.loads(out), err

    def alone(self, config, env=None):
        shutil.rmtree("ranks", ignore_errors=True)
        done = self.adanet(*search_words(config, "alone"), "--overwrite", env=env)
        return json.loads(done.stdout)

    def assert_fails_once(self, job, status, phrase):
        out, err = self.finish(job, status)
        errors = re.findall(r"adanet: .*", err)
        self.assertEqual((len(errors), out), (1, ""), err)
        self.assertIn(phrase, errors[0])

    def assert_same_but_for_rounding(self):
        values = []
        for run in ("alone", "ranks"):
            rows = rows_of(self.adanet("predict", run, "shop.csv").stdout)
            values.append([float(row["prediction"]) for row in rows])
            values[-1] += [value for (value,) in summaries(run)]
        self.assertEqual(len(values[0]), len(values[1]))
        for want, got in zip(*values, strict=True):
            self.assertAlmostEqual(got, want, delta=1e-4 * max(abs(want), 1))

    def start_endless(self, count, config):
        """Returns once the job has saved a checkpoint."""

        def saved():
            with suppress(FileNotFoundError):
                return Path("ranks/checkpoint.bin").read_bytes()

        before, deadline = saved(), time.monotonic() + PATIENCE
        job = self.launch(*[[ADANET, *search_words(config | {"max_iterations": 10**6})]] * count)
        while saved() in (before, None):
            self.assertIsNone(job.poll())
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.002)
        return job

    def resume_on(self, count, config):
        """Ends the interrupted iteration, and has one process get as far."""
        done = {row["iteration"] for row in self.json("leaderboard", "ranks")}
        config = config | {"max_iterations": len(done) + 1}
        self.assertRegex(self.on_ranks(count, config)[1], "resuming|goes on from its checkpoint")
        self.adanet(*search_words(config, "alone"))

    def test_round_robin_gives_the_bytes_of_one_process(self):
        auto = {"preset": "fast", "max_iterations": 2, "max_iteration_steps": 8, "folds": 3}
        for count, config in [
            (2, auto),
            (2, auto | {"data": {"text": ["city"]}}),
            (3, APART | {"checkpoint_steps": 70, "threads": 2, "max_iterations": 3}),
            (2, APART | {"quantiles": [0.1, 0.9]}),
            (2, APART | {"loss": "poisson", "data": {"exposure": "size"}}),
            (2, LOCKSTEP | {"checkpoint_steps": 25, "ensemblers": [MATRIX]}),
            (3, LOCKSTEP | {"folds": 2, "generator": "linked", "max_iterations": 3}),
        ]:
            with self.subTest(count=count, config=config):
                want = self.alone(config)
                got, _ = self.on_ranks(count, config)
                self.assertEqual(model("ranks"), model("alone"))
                self.assertEqual([rank["steps"] > 0 for rank in got["ranks"]], [True] * count)
                self.assertEqual(got["train_flops"], want["train_flops"])
                self.assertEqual(summaries("ranks"), summaries("alone"))
                self.assertEqual(importance("ranks"), importance("alone"))

    def test_forests_give_the_bytes_of_one_process(self):
        forests = [
            {"forest": {"depth": 3, "learning_rate": 0.3, "max_indicated": 0}},
            {"forest": {"method": "bagging", "trees": 6, "leaves": 16}, "fit": "residual"},
        ]
        config = APART | {"generator": {"name": "pool", "candidates": forests}}
        config |= {"max_iteration_steps": 300, "checkpoint_steps": 40}
        for placement in ({}, {"placement": "replicate"}):
            self.alone(config)
            self.on_ranks(2, config | placement)
            self.assertEqual(model("ranks"), model("alone"))

    def test_derived_columns_give_the_bytes_of_one_process(self):
        inputs = [{"type": "derived", "keep": 3, "units": 3}]
        specs = [{"forest": {"trees": 50, "depth": 2}}, {"hidden_units": [4], "steps": 90}]
        candidates = [spec | {"inputs": inputs} for spec in specs]
        config = APART | {"generator": {"name": "pool", "candidates": candidates}}
        self.alone(config)
        self.on_ranks(2, config | {"checkpoint_steps": 40})
        self.assertEqual(model("ranks"), model("alone"))

    def test_ranks_conclude_a_search_that_they_did_not_train(self):
        self.alone(APART)
        shutil.copytree("alone", "ranks")
        summary, _ = self.on_ranks(3, APART)
        self.assertEqual([rank["steps"] for rank in summary["ranks"]], [0] * 3)
        self.assertEqual(importance("ranks"), importance("alone"))

    def test_replicas_match_one_process(self):
        short = {"max_iteration_steps": 12, "placement": "replicate"}
        for count, config in [
            (3, APART | short | {"optimizer": {"name": "adam", "clip_norm": 1}}),
            (2, LOCKSTEP | short | {"loss_reduction": "sum"}),
            (3, LOCKSTEP | short | {"batch_size": 2}),  # a rank gets no row
        ]:
            with self.subTest(count=count, config=config):
                self.alone(config)
                self.on_ranks(count, config)
                self.assert_same_but_for_rounding()
                self.assertNotEqual(model("ranks"), model("alone"), "no batch was split")

    def test_ranks_with_gpus(self):
        """On the stand-in, unless ADANET_MODULE_PATH names the real module."""
        devices = self.json("info")["devices"]
        gpus = [gpu["name"].removeprefix("cuda:") for gpu in devices[1:] if gpu["usable"]]
        if "ADANET_MODULE_PATH" not in os.environ:
            self.skipTest("ADANET_MODULE_PATH names no GPU module")
        config = APART | {"max_iteration_steps": 6, "device": "cuda"}
        self.alone(config)
        config["device"] = "cuda:" + ",".join(gpus[:2])
        self.on_ranks(2, config | {"checkpoint_steps": 10})
        self.assertEqual(model("ranks"), model("alone"))
        shutil.rmtree("ranks")
        self.on_ranks(2, config | {"placement": "replicate"})
        self.assert_same_but_for_rounding()

    @needs_stand_in
    def test_a_network_that_fails_on_a_worker(self):
        config = LOCKSTEP | {"max_iteration_steps": 4, "max_iterations": 1, "device": "cuda"}
        words = [ADANET, *search_words(config), "--overwrite"]
        cramped = ["env", "STAND_IN_MEGABYTES=4", *words]  # less than cuBLAS needs
        self.finish(self.launch(words, cramped))
        reasons = sorted(row["reason"] for row in self.json("leaderboard", "ranks"))
        self.assertEqual(["out of memory" in reason for reason in reasons], [False, True, False])
        self.assertNotIn(0, [column["increase"] for column in importance("ranks")["columns"]])

        replicate = [*words, "--placement", "replicate"]
        self.assert_fails_once(self.launch(replicate, words, cramped), 1, "rank 2: a replica of")

    @needs_stand_in
    def test_a_worker_with_no_room_for_the_leader_fails_only_further_training(self):
        wide = {"name": "pool", "candidates": [{"name": "wide", "hidden_units": [700, 700]}]}
        config = {"preset": "classic", "generator": wide, "device": "cuda"}
        config |= {"max_iteration_steps": 2, "max_iterations": 1}
        self.alone(config)
        words = [ADANET, *search_words(config)]
        cramped = ["env", "STAND_IN_MEGABYTES=1"]  # half of the leader
        self.finish(self.launch(words, cramped + words))
        self.assertEqual(importance("ranks"), importance("alone"))

        words += ["--iterations", "2"]
        self.assert_fails_once(self.launch(words, cramped + words), 1, "rank 1: member 't0_wide'")

    @needs_stand_in
    def test_a_search_resumes_after_a_workers_gpu_faults(self):
        for base in (APART, LOCKSTEP):
            config = base | {"max_iteration_steps": 4, "max_iterations": 1, "device": "cuda"}
            self.alone(config)
            words = [ADANET, *search_words(config)]
            faulty = ["env", "STAND_IN_FAULTY=0", *words]
            self.assert_fails_once(self.launch(words, faulty), 1, "rank 1: cannot train")
            self.adanet(*words[1:])
            self.assertEqual(model("ranks"), model("alone"))

    def test_every_rank_reads_a_run_of_format_1_as_it_began(self):
        fixtures = Path(__file__).resolve().parents[2] / "fixtures/v1"
        config = json.loads((fixtures.parent / "layers.json").read_text()) | {"max_iterations": 3}
        config["data"]["ignore"] = ["price"]  # that format's table has fewer columns
        Path("config.json").write_text(json.dumps(config))
        words = ["search", str(fixtures / "table.csv"), "--config", "config.json", "--threads", "1"]
        for run in ("alone", "ranks"):
            shutil.copytree(fixtures / "layers.adanet", run)
        self.adanet(*words, "-o", "alone")
        self.finish(self.launch(*[[ADANET, *words, "-o", "ranks"]] * 2))
        self.assertEqual(model("ranks"), model("alone"))

    def test_output_is_plain_though_mpirun_lends_a_terminal(self):
        words = [ADANET, *search_words(TINY)[:-1]]
        out, err = self.finish(self.launch(words, words))
        self.assertEqual(out.count("Ensemble of"), 1)
        self.assertNotIn("\x1b", out + err)

    def test_a_search_resumes_after_a_rank_is_killed_stopped_or_silent(self):
        config = APART | {"max_iteration_steps": 1500, "checkpoint_steps": 1000}
        for count, rank, sent, status, phrase in [
            (3, 2, signal.SIGKILL, 128 + signal.SIGKILL, None),
            (2, 1, signal.SIGSTOP, 1, "rank 1 has been silent for 2 s"),
            (2, 0, signal.SIGSTOP, 1, "rank 0 has been silent for 2 s"),
            (2, 0, signal.SIGTERM, 128 + signal.SIGTERM, "its work is saved"),
        ]:
            # Only where it is awaited, as a loaded machine may keep a sound rank silent too.
            impatient = {"rank_timeout": 2} if sent == signal.SIGSTOP else {}
            job = self.start_endless(count, config | impatient)
            os.kill(rank_process(job, rank), sent)
            if phrase:
                self.assert_fails_once(job, status, phrase)
            else:
                self.finish(job, status)
        self.resume_on(3, config)
        self.assertEqual(model("ranks"), model("alone"))

    def test_replicas_resume_after_a_rank_is_killed(self):
        config = LOCKSTEP | {"placement": "replicate", "checkpoint_steps": 10}
        config |= {"max_iteration_steps": 200, "optimizer": {"name": "sgd", "learning_rate": 0.01}}
        job = self.start_endless(2, config)
        os.kill(rank_process(job, 1), signal.SIGKILL)
        self.finish(job, 128 + signal.SIGKILL)
        self.resume_on(3, config)
        self.assert_same_but_for_rounding()

    def test_a_time_limit_leaves_a_model_of_weights_from_the_workers(self):
        endless = APART | {"max_iteration_steps": 10**8, "time_limit": 0.3}
        summary, _ = self.on_ranks(2, endless)
        self.assertEqual((summary["stop_reason"], summary["members"]), ("time_limit", 1))

    def test_workers_take_rank_0s_config_and_all_the_least_instruction_set(self):
        self.alone(APART, {"ADANET_ISA": "plain"})
        other = search_words(APART | {"seed": 5, "generator": "./absent.so"}, "other")
        job = self.launch(
            [ADANET, *search_words(APART)], ["env", "ADANET_ISA=plain", ADANET, *other]
        )
        self.assertIn("2 ranks train on plain", self.finish(job)[1])
        self.assertEqual(model("ranks"), model("alone"))
        self.assertFalse(Path("other").exists())

    def test_an_error_is_told_once(self):
        words = [ADANET, *search_words(APART)]
        Path("other.csv").write_text(shop_csv(seed=2))
        for commands, status, phrase in [
            ([[*words, "--folds", "x"]] * 3, 2, "--folds"),
            ([[*words, "--weight", "absent"]] * 3, 2, "absent"),
            ([words, words, [ADANET, *search_words(APART, data="absent.csv")]], 1, "rank 2: "),
            ([words, [ADANET, *search_words(APART, data="other.csv")]], 1, "1 read other data"),
        ]:
            with self.subTest(phrase=phrase):
                self.assert_fails_once(self.launch(*commands), status, phrase)
                self.assertFalse(Path("ranks").exists())

    def test_another_build_is_refused(self):
        library = bytearray(LIBRARY.read_bytes())
        library[re.search(rb"\x03\0\0\0GNU\0", library).end()] ^= 1  # the build's hash
        Path("libadanet.so.0").write_bytes(library)
        other = ["env", f"LD_LIBRARY_PATH={Path.cwd()}", f"ADANET_MODULE_PATH={LIBRARY.parent}"]
        words = [ADANET, *search_words(APART)]
        self.assert_fails_once(self.launch(words, other + words), 2, "rank 1 runs another build")

    def test_only_a_launch_of_several_ranks_starts_mpi(self):
        words = search_words(TINY)
        batch_script = {"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}
        srun = batch_script | {"SLURM_STEP_NUM_TASKS": "4"}
        self.assertNotIn("ranks train", self.adanet(*words, env=batch_script).stderr)
        self.assertNotIn("ranks train", self.adanet(*words, env=srun | {"ADANET_MPI": "0"}).stderr)
        self.assert_refused(words, 2, "started 4 ranks, but MPI sees 1", env=srun | OPEN_MPI)

    def test_a_launcher_may_set_pmix_rank_alone(self):
        self.alone(APART)
        words = ["env", "-u", "OMPI_COMM_WORLD_RANK", "-u", "OMPI_COMM_WORLD_SIZE", ADANET]
        words += [*search_words(APART), "--overwrite"]
        for count in (1, 2):
            out, _ = self.finish(self.launch(*[words] * count))
            self.assertEqual("ranks" in json.loads(out), count > 1)
            self.assertEqual(model("ranks"), model("alone"))


def obstacle():
    info = json.loads(subprocess.check_output([ADANET, "info", "--json"]))
    if info["mpi"] != "usable":
        return info["mpi"]
    if not open_mpi_version():
        return "Open MPI's mpirun is not installed"
    return None


if __name__ == "__main__":
    if reason := obstacle():
        print("skipped:", reason)
        sys.exit(77)
    unittest.main()
