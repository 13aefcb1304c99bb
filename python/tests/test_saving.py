"""pickle, torch.save and torch.load."""

import copy
import io
import pickle
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import torch
from reference import normal, same_bits

import sheaf


def through_torch(value):
    file = io.BytesIO()
    torch.save(value, file)
    file.seek(0)
    return torch.load(file, weights_only=True)


COPIES = [
    copy.deepcopy,
    through_torch,
    lambda value: pickle.loads(pickle.dumps(value, 0)),
    lambda value: pickle.loads(pickle.dumps(value)),
]


@pytest.mark.parametrize("copy_of", COPIES)
@pytest.mark.parametrize("matrix", ["jerasure", [[1, 2, 3], [9, 8, 200]]])
def test_a_code_is_saved(copy_of, matrix):
    code, data = sheaf.Code(3, 2, matrix), normal(0, 3, 10)
    loaded = copy_of(code)
    assert (loaded.k, loaded.m, loaded.rows) == (3, 2, code.rows)
    assert same_bits(loaded.encode(data), code.encode(data))


@pytest.mark.parametrize("copy_of", COPIES)
@pytest.mark.parametrize("make", [np.asarray, torch.tensor])
@pytest.mark.parametrize("shape", [(2, 64), (33,), (0,)])
def test_a_quantized_is_saved(copy_of, make, shape):
    quantized = sheaf.quantize(make(normal(1, *shape)), "mxfp4")
    loaded = copy_of(quantized)
    assert type(loaded.data) is type(quantized.data)
    assert same_bits(sheaf.dequantize(loaded), sheaf.dequantize(quantized))
    assert sheaf.sum([quantized], out=loaded) is loaded


def test_parts_keep_their_dtypes():
    ours = sheaf.quantize(normal(2, 64), "mxfp8_e4m3")
    parts = ours.data.view(ml_dtypes.float8_e4m3fn), ours.scales.view(ml_dtypes.float8_e8m0fnu)
    loaded = through_torch(sheaf.Quantized("mxfp8_e4m3", 64, *parts))
    assert same_bits(loaded.data, parts[0])
    assert same_bits(loaded.scales, parts[1])


def test_pytorch_may_be_imported_after_sheaf(tmp_path):
    torch.save(sheaf.quantize(torch.ones(2), "mxint8"), tmp_path / "file")
    program = """
import sys, sheaf
assert "torch" not in sys.modules
import torch
print(sheaf.dequantize(torch.load(sys.argv[1])).tolist())
"""
    ran = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "file"], capture_output=True, text=True
    )
    assert ran.stdout == "[1.0, 1.0]\n", ran.stderr
