import logging
import time

import pyarrow as pa
import pytest

from rsa_spark.spark.progress import WorkCounter, progress
from rsa_spark.spark.rows import map_rows
from rsa_spark.spark.sharing import accumulator


def test_tasks_report_their_work_and_the_log_gives_the_time_left(spark, caplog, monkeypatch):
    def work(rows):
        for row in rows:
            with counter.counting(10 * row["id"]):
                time.sleep(0.01)
            yield row

    monkeypatch.setattr(logging.getLogger("rsa_spark"), "propagate", True)
    with caplog.at_level("INFO", "rsa_spark"), progress(spark, "residues", 5, 125) as counter:
        map_rows(spark.range(4), work, pa.schema([("id", pa.int64())])).collect()
        time.sleep(0.6)
    assert counter.seconds.value >= 0.04
    assert caplog.messages[0] == "5 of 125 residues"
    assert "of 125 residues, about" in caplog.messages[-1]
    assert counter.finished.value == 60


@pytest.mark.parametrize(("slots", "pace"), [(0, 60), (2, 30), (20, 3)])
def test_the_time_left_follows_the_clusters_size(spark, slots, pace):
    assert WorkCounter(accumulator(spark, 200), accumulator(spark, 12000.0)).pace(slots) == pace
