import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st

from rsa_spark.encoder.devices import encoder_for
from rsa_spark.encoder.pieces import LONGEST_PIECES, Pieces
from rsa_spark.encoder.spec import CHECKPOINTS, EncoderSpec
from rsa_spark.encoder.store import EmbeddingStore
from rsa_spark.errors import UserError
from rsa_spark.features import Esm
from rsa_spark.storage import locate
from tests import making
from tests.encoder.reference import CASES, FILE, SAMPLE, SEQUENCE, transformers_columns


def spec(size="8M", **options):
    return EncoderSpec(size, CHECKPOINTS[size].sha256, *CASES[size], **options)


def fetched(chosen, weights=None):
    return encoder_for([chosen]).fetched(weights)


def cached_graph(chosen, weights=None):
    return fetched(chosen, weights).files[chosen][0]


def embedded(chosen, sequence, pieces=LONGEST_PIECES, by=None):
    return next((by or fetched(chosen)).embed(chosen, [sequence], pieces))


def cosines(ours, theirs):
    ours = ours.astype(float)
    return (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)


@pytest.mark.parametrize("size", CASES)
def test_reference_values_from_transformers(size):
    exact = embedded(spec(size, quantisation="float32"), SEQUENCE)
    np.testing.assert_allclose(exact[SAMPLE], json.loads(FILE.read_text())[size], atol=0.003)
    assert cosines(embedded(spec(size), SEQUENCE), exact.astype(float)).min() > 0.98


@pytest.mark.parametrize("size", CHECKPOINTS)
def test_every_value_beside_transformers(size):
    pytest.importorskip("transformers", reason="make test-reference installs transformers")
    checkpoint = CHECKPOINTS[size]
    last = (checkpoint.depth - 1, checkpoint.depth)
    ours = embedded(EncoderSpec(size, checkpoint.sha256, last, last, "float32"), SEQUENCE)
    theirs = transformers_columns(checkpoint.repository, last, last)
    np.testing.assert_allclose(ours, theirs, atol=0.003, rtol=0.001)


def test_no_weight_can_saturate_a_processor_without_vnni():
    tensors = map(onnx.numpy_helper.to_array, onnx.load(cached_graph(spec())).graph.initializer)
    largest = max(np.abs(tensor.astype(int)).max() for tensor in tensors if tensor.dtype == np.int8)
    assert 2 * 255 * largest < 2**15


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    on_one = embedded(spec(), SEQUENCE)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    np.testing.assert_array_equal(embedded(spec(), SEQUENCE), on_one)


def test_rare_letters_are_their_stand_ins():
    np.testing.assert_array_equal(embedded(spec(), "MUOBZJX"), embedded(spec(), "MCKDELX"))


@given(st.integers(1, 100_000), st.integers(64, 1022), st.floats(0, 1))
def test_pieces_fit_the_encoder_and_overlap_only_their_neighbours(length, longest, share):
    pieces = Pieces(longest, int(share * (longest // 3)))
    spans = pieces.spans(length)
    assert (spans[0][0], spans[-1][1]) == (0, length)
    assert all(0 < end - start <= longest for start, end in spans)
    assert all(end - start == pieces.overlap for (_, end), (start, _) in pairwise(spans))
    assert all(end <= start for (_, end), (start, _) in zip(spans, spans[2:], strict=False))


def test_an_overlap_that_could_reach_a_third_piece_is_refused():
    with pytest.raises(ValueError, match="pieces of 512 overlap by at most 170"):
        Esm(block="esm", encoder="8M", layers=[6], piece=512)


def test_the_store_keeps_apart_the_ways_to_cut_a_long_sequence_only(tmp_path):
    store, long = EmbeddingStore(locate(tmp_path), fetched(spec())), making.sequence(150)
    for pieces in (LONGEST_PIECES, Pieces(100, 20), Pieces(100, 0)):
        for sequence in (long, long[:100]):
            fresh = embedded(spec(), sequence, pieces)
            np.testing.assert_array_equal(embedded(spec(), sequence, pieces, store), fresh)
    assert len(list(tmp_path.rglob("*.npz"))) == 4


@pytest.mark.parametrize("pieces", [LONGEST_PIECES, Pieces(600, 64)])
def test_there_is_no_step_at_a_seam(pieces):
    long = making.sequence(1100)
    (_, end), (start, _) = pieces.spans(len(long))
    whole, first, second = (
        embedded(spec(), s, pieces).astype(float) for s in (long, long[:end], long[start:])
    )
    assert np.abs(first[start] - second[0]).max() > 1  # what a plain join would jump by
    np.testing.assert_allclose(whole[: start + 3], first[: start + 3], atol=0.1)
    np.testing.assert_allclose(whole[end - 3 :], second[pieces.overlap - 3 :], atol=0.1)


@pytest.fixture
def weights(tmp_path, monkeypatch):
    monkeypatch.setenv("RSA_SPARK_CACHE", str(tmp_path / "cache"))
    return Path(
        hf_hub_download(
            CHECKPOINTS["8M"].repository, "model.safetensors", revision=CHECKPOINTS["8M"].revision
        )
    )


def test_workers_that_start_together_build_one_good_graph_from_s3(weights, bucket, tmp_path):
    locate(f"{bucket}/esm2_t6_8M_UR50D/model.safetensors").write(weights.read_bytes())
    with ThreadPoolExecutor(3) as pool:
        (graph,) = set(pool.map(lambda _: cached_graph(spec(), bucket), range(3)))
    cached = {file.name for file in (tmp_path / "cache").iterdir()}
    assert cached == {graph.stem + suffix for suffix in (".onnx", ".data", ".sha256", ".lock")}
    assert np.isfinite(embedded(spec(), SEQUENCE)).all()


@pytest.mark.parametrize("damage", ["zeroed", "cut short", "graph cut short"])
def test_a_damaged_cache_is_built_again(weights, damage):
    graph = cached_graph(spec(), str(weights))
    file = graph if "graph" in damage else graph.with_suffix(".data")
    whole = file.read_bytes()
    middle = len(whole) // 2
    rest = bytes(2**20) + whole[middle + 2**20 :] if damage == "zeroed" else b""
    file.write_bytes(whole[:middle] + rest)
    assert cached_graph(spec(), str(weights)) == graph
    assert file.read_bytes() == whole


def test_a_damaged_embedding_is_computed_again_and_runtimes_are_not_mixed(tmp_path, monkeypatch):
    store = EmbeddingStore(locate(tmp_path), fetched(spec()))
    expected = embedded(spec(), SEQUENCE, by=store)
    (file,) = tmp_path.rglob("*.npz")
    whole = file.read_bytes()
    for damaged in (whole[:2000] + bytes(512) + whole[2512:], whole[:2000], b""):
        file.write_bytes(damaged)
        np.testing.assert_array_equal(embedded(spec(), SEQUENCE, by=store), expected)
    monkeypatch.setattr("onnxruntime.__version__", "1.0.0")
    with pytest.raises(UserError, match=r"An executor has ONNX Runtime 1\.0\.0"):
        embedded(spec(), "MKV", by=store)
    embedded(spec(), SEQUENCE, by=EmbeddingStore(locate(tmp_path), fetched(spec())))
    folders = sorted(stored.parent.name for stored in tmp_path.rglob("*.npz"))
    assert folders == sorted([file.parent.name, f"{spec().key}-ort1.0.0"])


def test_no_telemetry_is_started(weights, tmp_path, program):
    """With telemetry on, ONNX Runtime stores a device id under the home folder as it starts."""
    no_network = [program("unshare"), "--net", "--map-root-user"]
    if subprocess.run([*no_network, "true"]).returncode:
        pytest.skip("needs to run a process with no network")
    cached_graph(spec(), str(weights))
    (home := tmp_path / "home").mkdir()
    code = (
        "from tests.encoder.test_encoder import embedded, spec;print(len(embedded(spec(), 'MKV')))"
    )
    # No other variable: CI=1, for one, would turn the telemetry off by itself.
    given = {"HOME": str(home), "RSA_SPARK_CACHE": os.environ["RSA_SPARK_CACHE"]}
    command = [*no_network, sys.executable, "-c", code]
    assert subprocess.check_output(command, env=given, cwd=Path(__file__).parents[2]) == b"3\n"
    assert list(home.rglob("*")) == []


def test_other_weights_are_refused(weights, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(weights.read_bytes()[:-1] + b"!")
    with pytest.raises(UserError, match="SHA-256"):
        cached_graph(spec(), str(tmp_path))


def test_with_no_network_and_no_cache_the_message_says_what_to_do(tmp_path):
    (tmp_path / "a.fasta").write_text(">a\nMKV\n")
    offline = {"HF_HUB_OFFLINE": "1", **dict.fromkeys(("HF_HUB_CACHE", "RSA_SPARK_CACHE"), "none")}
    command = [Path(sys.executable).with_name("rsa-spark"), "score", "a.fasta", "-o", "out"]
    done = subprocess.run(
        command, env=os.environ | offline, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "--weights" in done.stderr
    assert "--model fast" in done.stderr
    assert not (tmp_path / "out").exists()
