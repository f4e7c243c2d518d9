"""Searches on two hosts, each a network namespace, and pulls out the cable between them."""

import subprocess
from contextlib import suppress
from pathlib import Path

import isolation
from harness import ADANET, PATIENCE, CommandCase, environment
from isolation import wait_until
from test_cluster import APART, OPEN_MPI, model, search_words

NEAR, FAR = "192.0.2.1", "192.0.2.2"  # each names its namespace too
# What mpirun takes for ssh.
REMOTE_SHELL = """#!/bin/sh
host=$1
shift
exec ip netns exec $host unshare --uts sh -c "hostname host-${host##*.}; $*"
"""


def ip(words):
    return subprocess.check_output(["ip", *words.split()], text=True)


def searches_on(host):
    names = []
    for process in ip(f"netns pids {host}").split():
        with suppress(OSError):  # it has just ended
            names.append(Path(f"/proc/{process}/comm").read_text())
    return names.count("adanet\n")


class PartitionTest(CommandCase):
    def setUp(self):
        super().setUp()
        for host in (NEAR, FAR):
            ip(f"netns add {host}")
            self.addCleanup(ip, f"netns delete {host}")
        ip(f"link add cable netns {NEAR} type veth peer name cable netns {FAR}")
        for host in (NEAR, FAR):
            ip(f"-n {host} address add {host}/24 dev cable")
            ip(f"-n {host} link set lo up")
            ip(f"-n {host} link set cable up")
        Path("remote").write_text(REMOTE_SHELL)
        Path("remote").chmod(0o755)

    def launch(self, config):
        words = ["ip", "netns", "exec", NEAR, "mpirun", "--host", f"{NEAR},{FAR}"]
        words += ["--bind-to", "none", "--mca", "plm_rsh_agent", Path("remote").resolve()]
        with open("log", "w") as log:
            job = subprocess.Popen(
                [*words, ADANET, *search_words(config)],
                env=environment(**OPEN_MPI | {"OMPI_MCA_btl": "self,tcp"}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.addCleanup(job.wait)
        self.addCleanup(job.kill)
        return job

    def test_a_search_resumes_to_the_same_bytes_after_a_rank_is_cut_off(self):
        config = APART | {"max_iteration_steps": 1500, "checkpoint_steps": 1000}
        job = self.launch(config | {"max_iterations": 10**6, "rank_timeout": 5})
        wait_until(lambda: Path("ranks/checkpoint.bin").exists() or job.poll() is not None)
        self.assertEqual([searches_on(NEAR), searches_on(FAR)], [1, 1], Path("log").read_text())

        # No launcher can reach the far rank now, so it must end by itself.
        ip(f"-n {FAR} link set cable down")
        wait_until(lambda: searches_on(NEAR) + searches_on(FAR) == 0)
        ip(f"-n {FAR} link set cable up")
        self.assertNotEqual(job.wait(PATIENCE), 0)
        self.assertIn("error: rank 1 has been silent for 5 s", Path("log").read_text())

        done = {row["iteration"] for row in self.json("leaderboard", "ranks")}
        config |= {"max_iterations": len(done) + 1}
        self.assertEqual(self.launch(config).wait(PATIENCE), 0, Path("log").read_text())
        self.assertIn("2 ranks train", Path("log").read_text())
        self.assertRegex(Path("log").read_text(), "resuming|goes on from its checkpoint")
        self.adanet(*search_words(config, "alone"))
        self.assertEqual(model("ranks"), model("alone"))


if __name__ == "__main__":
    isolation.main()
