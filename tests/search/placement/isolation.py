"""Runs a file's tests as root in namespaces of their own. They have no network but the one that
they make, and their processes and files end with them, however they end."""

import os
import shutil
import subprocess
import sys
import time
import unittest

from harness import PATIENCE
from test_cluster import obstacle

UNSHARE = ["unshare", "--net", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]
# Slurm resolves no name on a machine whose only address is 127.0.0.1.
SET_UP = """
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo
"""
INSIDE = "ADANET_TEST_IS_ISOLATED"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {PATIENCE} s")
        time.sleep(0.05)


def obstacle_to_isolation(programs):
    if os.geteuid() != 0:
        return "it needs root"
    for program in ("unshare", "ip", *programs):
        if not shutil.which(program):
            return f"{program} is not installed"
    trial = subprocess.run([*UNSHARE, "sh", "-ec", SET_UP], capture_output=True, text=True)
    return f"it needs namespaces: {trial.stderr.strip()}" if trial.returncode else None


def main(*programs):
    if INSIDE in os.environ:
        unittest.main()
    if reason := obstacle_to_isolation(programs) or obstacle():
        print("skipped:", reason)
        sys.exit(77)
    # This may itself be a job of a real cluster, which the tests must not find.
    launchers = ("SLURM", "SBATCH", "SRUN", "PMI", "OMPI")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(launchers)}
    # The shell stays as the first process, which reaps orphans.
    command = [*UNSHARE, "sh", "-ec", SET_UP + '"$@"; exit', "sh", *sys.orig_argv]
    os.execvpe("unshare", command, kept | {INSIDE: "1", "TMPDIR": "/run"})
