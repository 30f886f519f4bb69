"""These tests need no Java and nothing of tests/conftest.py, so `make test-gpu` leaves that out."""

import os

import pytest


@pytest.fixture(scope="module", params=["torch-cpu", "cuda"])
def device(request):
    """PyTorch's processor device, which runs the GPU's code anywhere, and then a real GPU."""
    must_have_gpu = bool(os.environ.get("RSA_SPARK_TEST_GPU"))
    if must_have_gpu or os.environ.get("CI"):
        import torch
    else:
        torch = pytest.importorskip("torch", reason="needs PyTorch: make network")
    if request.param == "cuda" and not (must_have_gpu or torch.cuda.is_available()):
        pytest.skip("needs a GPU")
    return request.param
