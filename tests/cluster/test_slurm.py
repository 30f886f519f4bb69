"""jobs/slurm.sbatch on a real Slurm of two nodes.

Its daemons listen on every interface, so they get namespaces in which there is only loopback.
"""

import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests import making
from tests.conftest import ROOT
from tests.servers import Process, wait_for
from tests.tables import assert_same, predicted, rsa_table

pytestmark = [pytest.mark.cluster, pytest.mark.slow]

SETTINGS = """
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/spool-%n
NodeName=a NodeHostname=localhost Port=17001 CPUs=1
NodeName=b NodeHostname=localhost Port=17002 CPUs=1
PartitionName=all Nodes=a,b Default=YES
"""
START = """
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, getaddrinfo offers no IPv4
hostname localhost
head -c 128 /dev/urandom > munge.key
munged --foreground --force --key-file munge.key --socket $PWD/munge.socket \
    --seed-file seed --pid-file munge.pid &
until [ -S munge.socket ]; do sleep 0.1; done
slurmctld -D & slurmd -D -N a & slurmd -D -N b &
touch started
wait
"""


@dataclass
class Slurm:
    folder: Path
    init: psutil.Process  # the namespaces' first process

    def run(self, *command):
        time.sleep(0.2)  # these are polled, and would take a core from the job
        inside = ["nsenter", "--target", self.init.pid, "--all", f"--wd={self.folder}", *command]
        settings = {"SLURM_CONF": f"{self.folder}/slurm.conf", "TMPDIR": f"{self.folder}/tmp"}
        return subprocess.run(
            list(map(str, inside)), env=os.environ | settings, capture_output=True, text=True
        )

    def submit(self, *arguments, options=()):
        script = ROOT / "jobs" / "slurm.sbatch"
        return self.run("sbatch", "--parsable", "--nodes", 2, *options, script, *arguments)

    def processes(self):
        """The command line of each of Spark's processes."""
        listed = self.run("ps", "-wwC", "java,python,python3,rsa-spark", "-o", "args=").stdout
        return [line for line in listed.splitlines() if "<defunct>" not in line]

    def assert_nothing_is_left(self):
        wait_for(lambda: not self.run("squeue", "--noheader").stdout, "the job's end")
        wait_for(lambda: not self.processes(), "the end of Spark's processes", seconds=10)
        assert not list((self.folder / "tmp").glob("*/spark-defaults.conf"))


@pytest.fixture(scope="module")
def slurm(program, tmp_path_factory):
    for name in ("slurmctld", "slurmd", "munged", "unshare", "ip"):
        program(name)
    if os.geteuid():
        pytest.skip("needs root, for its namespaces")
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "tmp").mkdir()
    (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    apart = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
    environment = os.environ | {"SLURM_CONF": f"{folder}/slurm.conf"}
    with Process([*apart, "sh", "-ec", START], folder / "log", cwd=folder, env=environment) as own:
        wait_for((folder / "started").exists, "Slurm", seconds=30)
        cluster = Slurm(folder, psutil.Process(own.popen.pid).children()[0])
        wait_for(lambda: "2 idle" in cluster.run("sinfo", "-o", "%D %t").stdout, "nodes", 30)
        yield cluster


def test_a_requeued_job_resumes_and_leaves_nothing(slurm, tmp_path):
    made, out = making.proteins(200), tmp_path / "out"
    (tmp_path / "made.fasta").write_text(making.fasta(made))
    options = ("--model", "fast", "--partitions", 100)
    job = slurm.submit("score", tmp_path / "made.fasta", "-o", out, *options).stdout.strip()
    wait_for(lambda: list(out.glob("*/*/parts/*.result")), "a finished part")
    running = slurm.processes()
    assert sum("CoarseGrainedExecutorBackend" in line for line in running) == 2
    assert_strangers_are_refused(slurm, running)
    assert slurm.run("scontrol", "requeue", job).returncode == 0
    wait_for(lambda: not slurm.processes(), "the end of the first attempt")
    finished = {file.name.removesuffix(".staged"): file.stat() for file in out.rglob("*.staged")}
    wait_for(lambda: "PD" in slurm.run("squeue").stdout, "the job in the queue")
    slurm.run("scontrol", "update", f"JobId={job}", "StartTime=now")
    wait_for((out / "_SUCCESS").exists, "the second attempt")
    slurm.assert_nothing_is_left()
    assert_same(rsa_table(out), predicted(made))
    assert any((out / n).stat().st_mtime_ns == before.st_mtime_ns for n, before in finished.items())


def assert_strangers_are_refused(slurm, running):
    (settings, *_) = (slurm.folder / "tmp").glob("*/spark-defaults.conf")
    secret = dict(line.split() for line in settings.read_text().splitlines())
    assert settings.parent.stat().st_mode & 0o077 == 0
    assert not any(secret["spark.authenticate.secret"] in line for line in running)
    logs = [log.read_text() for log in (slurm.folder / "tmp").glob("*/daemon.log")]
    states = [set(re.findall(r"authentication (\w+)", log)) for log in logs]
    assert states == [{"enabled"}] * 3  # the master and both workers


def test_a_mistake_keeps_its_exit_code(slurm):
    done = slurm.submit("score", "nothing.fasta", "-o", "out", options=["--wait"])
    assert done.returncode == 2
    assert "matches no file" in (slurm.folder / f"slurm-{done.stdout.strip()}.out").read_text()
    slurm.assert_nothing_is_left()


def test_a_cancelled_job_leaves_nothing(slurm, tmp_path):
    job = slurm.submit("score", ROOT / "examples/proteins.fasta", "-o", tmp_path, "--model", "fast")
    wait_for(lambda: any("pyspark.daemon" in line for line in slurm.processes()), "a task")
    slurm.run("scancel", job.stdout.strip())
    slurm.assert_nothing_is_left()
    assert not (tmp_path / "_SUCCESS").exists()
