"""Whatever goes wrong, the finished table equals an undisturbed run's."""

import os
import signal
import subprocess
import time

import pytest

from rsa_spark.protein import Protein
from rsa_spark.storage import locate
from tests import making
from tests.servers import wait_for
from tests.tables import assert_same, predicted, stored_table

pytestmark = pytest.mark.cluster
MADE = [Protein(f"p{number}", making.sequence(500, number)) for number in range(600)]
OPTIONS = ("--model", "fast", "--partitions", 20)


@pytest.fixture(scope="module")
def undisturbed():
    return predicted(MADE)


@pytest.fixture
def out(store):
    return store / "rsa"


@pytest.fixture
def score(store, out):
    (store / "made.fasta").write(making.fasta(MADE).encode())
    return "score", store / "made.fasta", "-o", out, *OPTIONS


def stamps(folder, ending):
    return {f.location.name: f.stamp for f in folder.files() if f.location.name.endswith(ending)}


@pytest.mark.slow
def test_an_executor_is_killed(cluster, score, out, undisturbed):
    running = cluster.submit(*score)
    wait_for(lambda: stamps(out, ".result"), "a finished part")
    # By name too: spark-class may leave a defunct shell under the worker.
    children = ["pgrep", "-P", str(cluster.workers[0].popen.pid), "java"]
    (executor,) = subprocess.check_output(children).split()
    os.kill(int(executor), signal.SIGKILL)
    assert not (out / "_SUCCESS").exists()
    code, said = running.finish()
    assert code == 0, said
    assert_same(stored_table(out), undisturbed)


@pytest.mark.parametrize(
    "signs",
    [[".result"], pytest.param(["000000.json", ".result", ".parquet"], marks=pytest.mark.slow)],
    ids=["scoring", "claiming, scoring and publishing"],
)
def test_the_driver_is_killed(cluster, score, out, undisturbed, signs):
    for sign in signs:
        running = cluster.submit(*score)
        wait_for(lambda sign=sign: stamps(out, sign), sign)
        running.kill()
        if (out / "_SUCCESS").exists():
            assert_same(stored_table(out), undisturbed)
    cluster.run(*score)
    assert_same(stored_table(out), undisturbed)


@pytest.mark.slow
def test_minio_is_stopped_and_restarted(cluster, minio, score, out, undisturbed):
    running = cluster.submit(*score)
    wait_for(lambda: stamps(out, ".result"), "a finished part")
    minio.kill()
    time.sleep(8)
    assert running.popen.poll() is None
    minio.start()
    code, said = running.finish()
    assert code == 0, said
    assert_same(stored_table(out), undisturbed)


@pytest.mark.parametrize(
    "rival", [pytest.param(MADE, marks=pytest.mark.slow), MADE[1:]], ids=["same", "different"]
)
def test_two_runs_race(cluster, store, score, out, rival):
    (store / "rival" / "made.fasta").write(making.fasta(rival).encode())
    commands = [score, ("score", store / "rival", *score[2:])]
    racers = [cluster.submit(*command, conf=["spark.cores.max=1"]) for command in commands]
    codes, said = zip(*(racer.finish() for racer in racers), strict=True)
    assert sorted(codes) == ([0, 0] if rival is MADE else [0, 2]), said
    assert rival is MADE or "differs in its inputs" in said[codes.index(2)]
    assert_same(stored_table(out), predicted([MADE, rival][codes.index(0)]))


@pytest.mark.slow
def test_the_disk_is_read_only_then_full_then_freed(cluster, score, tmp_path, undisturbed):
    def mount(options):
        command = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", tmp_path]
        return subprocess.run(command, capture_output=True).returncode == 0

    if not mount("ro,size=1m"):
        pytest.skip("needs the right to mount a small disk")
    try:
        out = locate(tmp_path / "rsa")
        command = (*score[:3], out, *OPTIONS)
        assert "Read-only file system" in cluster.run(*command, code=2)
        assert mount("remount,rw,size=1m")
        assert "No space left" in cluster.run(*command, code=2)
        assert not stamps(out, ("_SUCCESS", ".parquet"))
        assert mount("remount,rw,size=50m")
        cluster.run(*command)
        assert_same(stored_table(out), undisturbed)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
