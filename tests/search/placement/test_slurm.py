"""Searches under Slurm's own daemons, as four nodes on loopback."""

import os
import pty
import re
import shlex
import signal
import subprocess
import tempfile
import unittest
from contextlib import suppress
from pathlib import Path

import isolation
from harness import ADANET, PATIENCE, ROOT, TINY, CommandCase, environment
from isolation import wait_until
from test_cluster import APART, LOOPBACK, OPEN_MPI, model, open_mpi_version, search_words

NODES = ["node1", "node2", "node3", "node4"]
# Nobody is authenticated, which is safe only because nobody else is on this network.
SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MessageTimeout=100
StateSaveLocation={home}/state
SlurmctldPidFile={home}/controller.pid
SlurmdPidFile={home}/%n.pid
SlurmdSpoolDir={home}/%n
TmpFS={home}/%n
SlurmdParameters=config_overrides
NodeName=node[1-4] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[7001-7004] CPUs=32
PartitionName=all Nodes=ALL Default=YES State=UP
"""
TCP = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}


def output(*words):
    return subprocess.check_output(words, text=True, timeout=PATIENCE)


def setUpModule():
    directory = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(directory.cleanup)
    home = Path(directory.name)
    (home / "slurm.conf").write_text(SLURM_CONF.format(home=home))
    os.environ.update(OPEN_MPI | TCP, SLURM_CONF=str(home / "slurm.conf"))
    os.environ.update(LOOPBACK if open_mpi_version() < 5 else {})
    daemons = {"controller": ["slurmctld"]} | {node: ["slurmd", "-N", node] for node in NODES}
    for name, words in daemons.items():
        (home / name).mkdir()
        with open(home / f"{name}.log", "w") as log:
            daemon = subprocess.Popen([*words, "-D"], stdout=log, stderr=log)
        unittest.addModuleCleanup(daemon.wait)
        unittest.addModuleCleanup(daemon.kill)
    try:
        wait_until(lambda: output("sinfo", "-h", "-o", "%D %t") == f"{len(NODES)} idle\n")
    except Exception:
        print(*(log.read_text() for log in home.glob("*.log")))
        raise


class SlurmTest(CommandCase):
    def srun(self, *words, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        job = subprocess.Popen(["srun", *words], env=environment(), text=True, **pipes | options)
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.kill)
        return job

    def finish(self, job, status):
        _, err = job.communicate(timeout=PATIENCE)
        self.assertEqual(job.returncode, status, err)
        return err

    def search_in_first_task_only(self, config, **options):
        search = shlex.join([ADANET, *search_words(config)])
        script = f"if [ $SLURM_PROCID = 0 ]; then echo $$ >pid; exec {search}; fi"
        return self.srun("-n2", "--mpi=pmix", "sh", "-c", script, **options)

    def test_the_documented_script_gives_the_bytes_of_one_process(self):
        manual = (ROOT / "docs/cluster.md").read_text()
        script = re.search(r"```sh\n(#!.*?)```", manual, re.DOTALL)[1]
        Path("job.sh").write_text(script)
        Path("shop.csv").rename("train.csv")
        # The script runs as it is written; the `adanet` that it finds keeps the search small.
        Path("adanet").write_text(
            f'#!/bin/sh\nexec {shlex.quote(ADANET)} "$@" --config tiny.json --threads 1\n'
        )
        Path("adanet").chmod(0o755)
        path = f"PATH={Path.cwd()}:{os.environ['PATH']}"
        job = output("env", path, "sbatch", "--parsable", "-o", "log", "job.sh").strip()
        wait_until(lambda: not output("squeue", "-h", "-j", job))
        log = Path("log").read_text()
        self.assertIn("JobState=COMPLETED", output("scontrol", "show", "job", job), log)
        self.assertEqual((log.count("4 ranks train"), log.count("Ensemble of")), (1, 1), log)

        words = shlex.split(re.search(r"adanet (search .*)", script)[1])
        self.adanet(*words, "--config", "tiny.json", "-o", "alone")
        self.assertEqual(model("train-price.adanet"), model("alone"))

    def test_plain_srun_is_told_what_to_add(self):
        err = self.finish(self.srun("-n2", ADANET, *search_words(TINY)), 2)
        self.assertRegex(err, r"adanet: error: .*\n.*use srun --mpi=pmix")
        self.assertNotIn("MPI_Init", err)

    def test_a_task_that_nobody_joins_gives_up(self):
        err = self.finish(self.search_in_first_task_only(TINY | {"rank_timeout": 1}), 2)
        self.assertRegex(err, r"error: the other ranks have not all started.*\n.*ADANET_MPI=0")

    def test_a_task_that_nobody_joins_heeds_sigterm(self):
        with open("log", "w") as log:
            job = self.search_in_first_task_only(TINY | {"rank_timeout": 10**6}, stderr=log)
        wait_until(lambda: "waiting for the other ranks" in Path("log").read_text())
        os.kill(int(Path("pid").read_text()), signal.SIGTERM)
        self.finish(job, 128 + signal.SIGTERM)
        self.assertIn("stopped: interrupted while waiting", Path("log").read_text())

    def test_an_interactive_shell_is_no_launch_but_can_make_one(self):
        def command(run, *launcher):
            words = [*launcher, ADANET, *search_words(APART, run)]
            return f"{shlex.join(words)} </dev/null >{run}.log 2>&1"

        # On its own machine, as Slurm would keep a step of mpirun's waiting for the shell's cores.
        mpirun = "mpirun -n 2 --oversubscribe --bind-to none --mca ras ^slurm"
        typed = [
            command("alone"),
            command("srun", "srun", "--overlap", "--mpi=pmix"),
            command("mpirun", *mpirun.split()),
        ]
        Path("typed").write_text(" &&\n".join(typed))
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        os.write(screen, b". ./typed; exit\n")
        shell = ["--pty", "bash", "--norc", "+o", "history"]
        job = self.srun("-n2", "--mpi=pmix", *shell, stdin=terminal, stdout=terminal)
        with suppress(subprocess.TimeoutExpired):
            job.wait(PATIENCE)
        logs = {log.stem: log.read_text() for log in Path().glob("*.log")}
        self.assertEqual(job.returncode, 0, logs)
        self.assertNotIn("ranks", logs["alone"])
        for run in ("srun", "mpirun"):
            self.assertIn("2 ranks train", logs[run])
            self.assertEqual(model(run), model("alone"))


if __name__ == "__main__":
    isolation.main("slurmctld", "slurmd", "srun")
