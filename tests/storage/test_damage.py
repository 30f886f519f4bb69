"""What is stored is checked when it is read."""

import numpy as np
import pytest

from rsa_spark.datasets.features import feature_rows, write_features
from rsa_spark.datasets.proteins import protein_part
from rsa_spark.datasets.rsa_reader import plain_schema
from rsa_spark.errors import AlreadyDone, DamagedError
from rsa_spark.ingest.sequences import Span, read_records
from rsa_spark.ingest.source import PROTEIN_PART, Source
from rsa_spark.model.recipe import load_recipe
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import MODEL, PROTEIN_TABLE
from rsa_spark.storage.output import Output
from rsa_spark.storage.parquet import is_intact
from tests import making

MADE = making.proteins(30)
PART = protein_part(MADE)


def zeroed(data, start):
    return data[:start] + bytes(len(data[start : start + 512])) + data[start + 512 :]


def test_damage_anywhere_in_a_protein_part_is_named_or_changes_nothing(tmp_path):
    part, noticed = locate(tmp_path / "part-0.parquet"), []
    for start in range(0, len(PART), 512):
        (tmp_path / part.name).write_bytes(zeroed(PART, start))
        try:
            read = list(read_records(Span(Source(part.stat(), PROTEIN_PART))))
        except DamagedError as error:
            noticed.append(str(error).startswith(f"{part} is damaged"))
        else:
            assert protein_part(read) == PART
    assert sum(noticed) > 0.9 * len(PART) / 512


def test_one_changed_bit_in_a_feature_part_is_noticed(tmp_path):
    part = locate(tmp_path / "part-0.parquet")
    blocks = load_recipe("fast").blocks[:1]
    (rows,) = feature_rows(MADE, blocks, making.TIEN, making.NO_ENCODER)
    write_features(rows.cast(plain_schema(rows.schema)).to_batches(), blocks, part)
    sound = part.read()
    assert is_intact(part.stat())
    found = []
    for at in np.linspace(len(sound) // 10, len(sound) // 2, 10, dtype=int):
        part.write(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        found.append(is_intact(part.stat()))
    assert sum(found) <= 2  # statistics lie between the pages, and no value is read from them


@pytest.mark.parametrize(("kind", "name"), [(PROTEIN_TABLE, "part-0.parquet"), (MODEL, "trees")])
def test_a_rerun_writes_a_damaged_result_again(tmp_path, kind, name):
    output = Output(locate(tmp_path), kind, {})

    def run():
        with output.lock():
            output.staged(name).write(PART)
            output.publish([name], {})

    run()
    with pytest.raises(AlreadyDone):
        run()
    (tmp_path / name).write_bytes(zeroed(PART, len(PART) // 2))
    run()
    assert (tmp_path / name).read_bytes() == PART
