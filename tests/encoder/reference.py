"""The encoder's columns, from transformers. Run as a script, it writes reference.json."""

import json
from pathlib import Path

import numpy as np

# Residues 19-98 of hen lysozyme (UniProt P00698), with an X put in.
SEQUENCE = "KVFGRCELAAAMKRHGLDNYRGYSLGNWVCAAKFESNFNTQATNRNTDGSTDYGILQINSRWWCNDGRTPGSRNLCXIPC"
CASES = {"8M": ((3, 6), (5, 6)), "35M": ((6, 11, 12), (7, 12))}
SAMPLE = np.s_[::19, ::97]
FILE = Path(__file__).with_suffix(".json")


def transformers_columns(repository, layers, attention, sequence=SEQUENCE):
    import torch
    from transformers import AutoTokenizer, EsmModel

    model = EsmModel.from_pretrained(
        repository, attn_implementation="eager", add_pooling_layer=False
    )
    states = []
    for layer in model.eval().encoder.layer:  # hidden_states would normalise the last
        layer.register_forward_hook(
            lambda _, __, out: states.append(out[0] if isinstance(out, tuple) else out)
        )
    tokens = AutoTokenizer.from_pretrained(repository)(sequence, return_tensors="pt")
    with torch.no_grad():
        maps = model(**tokens, output_attentions=True).attentions
    width, index = model.config.hidden_size, np.arange(len(sequence))
    columns = [
        torch.nn.functional.layer_norm(states[n - 1][0, 1:-1], (width,)).numpy() for n in layers
    ]
    for layer in attention:
        far = maps[layer - 1][0, :, 1:-1, 1:-1].numpy() * (abs(index[:, None] - index) > 5)
        columns += [np.sqrt(far.sum(axis=1)).T, np.sqrt(far.sum(axis=2)).T]
    return np.hstack(columns)


if __name__ == "__main__":
    from rsa_spark.encoder.spec import CHECKPOINTS

    values = {
        size: transformers_columns(CHECKPOINTS[size].repository, *case)[SAMPLE]
        .astype(float)
        .round(4)
        for size, case in CASES.items()
    }
    FILE.write_text(json.dumps({size: array.tolist() for size, array in values.items()}) + "\n")
