"""ESM-2 on ONNX Runtime: sequence -> one embedding for each residue."""
