import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from unittest.mock import Mock

import psutil
import pyspark
import pytest
from py4j.protocol import Py4JNetworkError

import rsa_spark
from rsa_spark.cli import analysis, jobs
from rsa_spark.errors import UserError
from rsa_spark.spark.allocation import Allocation, WorkerNeeds, find_allocation, local_master
from rsa_spark.spark.java import check_java
from rsa_spark.spark.session import temporary_settings
from tests import making
from tests.conftest import ROOT
from tests.servers import Process, wait_for
from tests.tables import assert_same, predicted, rsa_table

EXAMPLE = ROOT / "examples" / "proteins.fasta"
COMMANDS = [
    c.callback.__name__ for app in (jobs.app, analysis.app) for c in app.registered_commands
]


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "models"])
def test_help_has_an_example(command, name):
    assert f"Example: rsa-spark {name} " in command(name, "-h").out


def test_version(command):
    assert command("--version").out == f"rsa-spark {rsa_spark.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("scor",), "Did you mean"),
        (("score", EXAMPLE, "--model", "standrad"), "Did you mean 'standard'"),
        (("score", EXAMPLE, "--model", "svr"), "recipe only"),
        (("score", EXAMPLE, "--model", "fast", "--scale", "miler"), "Did you mean 'miller'"),
        (("score", EXAMPLE, "--threshold", "25"), "such as 0.25"),
        (("score", "nothing/*.fasta", "--model", "fast"), "matches no file"),
        (("score", "ftp://host/a.fasta", "--model", "fast"), "ftp:// is not supported"),
        (("evaluate", EXAMPLE), "either --model"),
        (("export", EXAMPLE.parent), "no RSA table"),
    ],
)
def test_a_mistake_gets_one_plain_message(command, tmp_path, arguments, cause):
    assert cause in command(*arguments, "-o", tmp_path / "out", code=2).err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("said", "found"),
    [(None, "no Java"), ('version "1.7.0_80"', "Java 7"), ('version "21.0.2"', "Arrow.* Java 21")],
)
def test_a_missing_or_unfit_java_says_what_to_install(tmp_path, monkeypatch, said, found):
    monkeypatch.setattr("pyspark.__version__", "3.5.3")
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    if said:
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin" / "java").write_text(f"#!/bin/sh\necho 'openjdk {said}' >&2\n")
        (tmp_path / "bin" / "java").chmod(0o755)
    with pytest.raises(UserError, match=f"{found}. Install Java 17"):
        check_java()


def test_a_laptop_runs_no_more_workers_than_its_memory_holds():
    laptop = Allocation(cores=8, memory=10 * 2**30)
    found = [local_master(WorkerNeeds(int(gb * 2**30)), laptop) for gb in (0.5, 2, 20)]
    assert local_master(WorkerNeeds(most=3), laptop) == "local[3]"
    assert found == ["local[8]", "local[3]", "local[1]"]


def test_the_allocation_is_the_processs_or_slurms(spark, monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    whole = find_allocation(spark.sparkContext._gateway)
    assert 1 <= whole.cores <= os.cpu_count()
    assert 2**29 < whole.memory <= psutil.virtual_memory().total
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "500")
    assert find_allocation(spark.sparkContext._gateway) == Allocation(1, 500 * 2**20)


def test_the_submit_script_adds_to_the_sites_settings(tmp_path):
    (tmp_path / "spark-submit").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "spark-submit").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    given = ["--conf", "spark.executor.memory=2g", "score.py", "in put"]
    said = subprocess.check_output(
        [ROOT / "jobs" / "submit.sh", *given], env=environment, cwd=tmp_path, text=True
    ).splitlines()
    assert said[-4:] == given
    assert set(said[:-4:2]) == {"--conf"}
    assert f"spark.archives={ROOT}/dist/rsa-spark-env.tar.gz#rsa-spark-env" in said


def test_predict_needs_no_spark():
    script = (
        "import sys, rsa_spark\n"
        "rows = rsa_spark.predict('mkv la*', model='fast')\n"
        "print(''.join(rows.residue), set(rows.protein_id), 'pyspark' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said == "MKVLA {'query'} False\n"


@pytest.mark.parametrize(
    ("given", "model", "cause"),
    [
        ({"a": "MKV", "b": "MK*V"}, "fast", "b: there is a stop"),
        ({"a": None}, "fast", "not a string"),
        (7, "fast", "not int"),
        ("MKV", "predrsa", "more than a sequence"),
    ],
)
def test_predict_names_what_is_wrong(given, model, cause):
    with pytest.raises(rsa_spark.UserError, match=cause):
        rsa_spark.predict(given, model)


def test_predict_of_nothing_is_an_empty_table():
    assert rsa_spark.predict({}, "fast").shape == (0, 34)


def test_ctrl_c_is_no_failure_even_if_cleaning_up_fails(command, monkeypatch, tmp_path):
    def interrupted(*_, **__):
        with ExitStack() as clean_up:
            for error in (ConnectionRefusedError(), Py4JNetworkError("Java has gone")):
                clean_up.callback(Mock(side_effect=error))
            raise KeyboardInterrupt

    monkeypatch.setattr("rsa_spark.jobs.score.prepare_job", interrupted)
    said = command("score", EXAMPLE, "-o", tmp_path / "out", "--model", "fast", code=130).err
    assert said == "rsa-spark: stopped. Run it again to resume.\n"


def test_ctrl_c_is_clean_and_spark_submit_finishes_the_run(tmp_path):
    made, out = making.proteins(60), tmp_path / "out"
    making.write_inputs(tmp_path / "in", made, labelled=False)
    arguments = [tmp_path / "in", "-o", out, "--model", "fast", "--partitions", 20]
    # Without the tests' own settings, which would hide a wrong default.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SPARK_L", "PYSPARK"))}
    with Process(["rsa-spark", "score", *arguments], tmp_path / "log", env=environment) as running:
        wait_for(lambda: list(out.glob("*/*/parts/*.result")), "a finished part")
        addresses = listening_addresses(running.popen.pid)
        os.killpg(running.popen.pid, signal.SIGINT)
        code, said = running.finish()
    assert addresses == {"127.0.0.1"}
    assert code == 130, said
    assert "Traceback" not in said
    assert "Run it again" in said
    assert not (out / "_SUCCESS").exists()
    with Process(
        ["spark-submit", ROOT / "jobs" / "score.py", *arguments], tmp_path / "log"
    ) as again:
        code, said = again.finish()
    assert code == 0, said
    assert len(said.splitlines()) < 20, said
    assert_same(rsa_table(out), predicted(made))


@pytest.mark.slow
def test_spark_submit_starts_a_context_although_the_output_is_finished(job, tmp_path):
    """YARN fails a driver that never starts one."""
    arguments = [EXAMPLE, "-o", tmp_path / "out", "--model", "fast"]
    job("score", *arguments)
    events = ("spark.eventLog.enabled=true", f"spark.eventLog.dir={tmp_path}")
    submit = ["spark-submit", *(word for setting in events for word in ("--conf", setting))]
    with Process([*submit, ROOT / "jobs" / "score.py", *arguments], tmp_path / "log") as again:
        code, said = again.finish()
    assert (code, "nothing to do" in said) == (0, True), said
    assert list(tmp_path.glob("*local-*"))


def test_sigterm_leaves_no_draft(tmp_path):
    (tmp_path / "made.fasta").write_text(making.fasta(making.proteins(20_000)))
    predict = ["rsa-spark", "predict", tmp_path / "made.fasta", "--model", "fast"]
    with Process([*predict, "-o", tmp_path / "out" / "a.tsv"], tmp_path / "log") as running:
        wait_for(lambda: list(tmp_path.glob("out/.*.draft")), "the draft")
        running.popen.terminate()
        assert running.finish() == (143, "")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_that_lands_in_a_destructor_still_stops_the_command(command, monkeypatch, number):
    class Interrupted:
        def __del__(self):
            signal.raise_signal(number)

    def slow_work(*_):
        Interrupted()
        time.sleep(30)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    monkeypatch.setattr("rsa_spark.model.scorer.Scorer.for_sequences", slow_work)
    command("predict", "MKTAYIAKQR", code=128 + number)


def test_a_running_session_is_left_as_it_was_found(spark, job, tmp_path):
    cached, setting = spark.range(3).cache(), "spark.sql.shuffle.partitions"
    cached.count()
    kept = spark.sparkContext._jsc.getPersistentRDDs().size()
    with temporary_settings(spark, {setting: "7"}):
        before = spark.sql("SET").collect()
        job("score", EXAMPLE, "-o", tmp_path / "out", "--model", "fast")
        assert spark.sql("SET").collect() == before
    assert cached.storageLevel.useMemory
    assert spark.sparkContext._jsc.getPersistentRDDs().size() == kept
    cached.unpersist()


@pytest.mark.slow
@pytest.mark.skipif(pyspark.__version__ < "4.3", reason="earlier ones take only whole cores")
def test_a_task_may_have_half_a_core(tmp_path):
    settings = "--master local[1] --conf spark.task.cpus=0.5 pyspark-shell"
    score = ["rsa-spark", "score", EXAMPLE, "-o", tmp_path / "out", "--model", "light"]
    environment = os.environ | {"PYSPARK_SUBMIT_ARGS": settings}
    with Process(score, tmp_path / "log", env=environment) as running:
        code, said = running.finish()
    assert code == 0, said


def listening_addresses(pid):
    family = [psutil.Process(pid), *psutil.Process(pid).children()]
    sockets = [socket for process in family for socket in process.net_connections("tcp")]
    return {
        socket.laddr.ip.removeprefix("::ffff:") for socket in sockets if socket.status == "LISTEN"
    }
