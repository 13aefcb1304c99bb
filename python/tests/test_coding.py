import itertools

import numpy as np
import pytest
import torch

import sheaf


def random_shards(n, length):
    return np.random.default_rng(n).integers(0, 256, (n, length), np.uint8)


def times(coefficient, shard):
    product, shard = np.zeros(len(shard), int), shard.astype(int)
    for bit in range(7, -1, -1):
        product = product << 1 ^ (product >> 7) * 0x11D ^ (coefficient >> bit & 1) * shard
    return product


@pytest.mark.parametrize(
    "matrix", ["isal_cauchy", "isal_rs", "backblaze", "jerasure", [[1, 1, 1, 1], [1, 2, 3, 4]]]
)
def test_any_k_shards_restore_the_rest(matrix):
    code, data = sheaf.Code(4, 2, matrix), random_shards(4, 301)
    parity = code.encode(data)
    for row, shard in zip(code.rows, parity, strict=True):
        assert (np.bitwise_xor.reduce(list(map(times, row, data))) == shard).all()
    whole = np.concatenate([data, parity])
    for lost in itertools.combinations(range(code.k + code.m), 2):
        given = [None if i in lost else shard.tobytes() for i, shard in enumerate(whole)]
        assert b"".join(code.reconstruct(given)) == whole.tobytes()
        damaged = whole.copy()
        damaged[list(lost)] = 0
        assert code.reconstruct(damaged, lost=lost) is damaged
        assert (damaged == whole).all()


def test_tensors_of_any_dtype_are_shards():
    code = sheaf.Code(2, 2)
    data = [torch.randn(3, 4), torch.randn(24).bfloat16()]
    parity = [bytearray(48), torch.empty(6, dtype=torch.int64)]
    assert code.encode(data, out=parity) is parity
    first = torch.empty(3, 4)
    shards = code.reconstruct([first, None, *parity], lost=[0])
    assert shards[0] is first
    assert torch.equal(first, data[0])
    assert torch.equal(shards[1].view(torch.bfloat16), data[1])


def test_parity_is_accumulated_updated_and_checked():
    code, whole = sheaf.Code(5, 3), random_shards(8, 1000)
    for index in (3, 0, 4, 1, 2):
        code.accumulate(index, whole[index], whole[5:], first=index == 3)
    assert code.verify(whole)
    assert code.locate(whole) is None
    old = whole[2].copy()
    whole[2, 77] ^= 1
    assert not code.verify(whole)
    assert code.locate(list(whole)) == 2
    code.update(2, old, whole[2], list(whole[5:]))
    assert code.verify(whole)
    whole[0, 0] ^= 1
    whole[1, 1] ^= 1
    with pytest.raises(sheaf.UnrecoverableError, match="no one shard"):
        code.locate(whole)


CODE = sheaf.Code(2, 1)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: sheaf.Code(0, 1), ValueError, "k is 0"),
        (lambda: sheaf.Code(2, 1, "cauchy"), ValueError, "matrix is 'cauchy'"),
        (lambda: sheaf.Code(2, 1, [[1, 256]]), ValueError, "m rows of k integers"),
        (lambda: sheaf.Code(2, 1, [[1]]), ValueError, "m rows of k integers"),
        (lambda: CODE.encode([b"ab"]), ValueError, "data has 1 shards; this code needs 2"),
        (lambda: CODE.encode([b"ab", b"c"]), ValueError, r"data\[1\] has 1 bytes"),
        (lambda: CODE.encode([b"ab", b"cd"], out=[b"ef"]), ValueError, r"out\[0\] is read-only"),
        (lambda: CODE.reconstruct([b"ab", None]), ValueError, "shards has 2 shards"),
        (lambda: CODE.reconstruct([b"ab", None, None]), sheaf.UnrecoverableError, ""),
        (lambda: CODE.reconstruct([None] * 3), sheaf.UnrecoverableError, "every shard is None"),
        (lambda: CODE.reconstruct([b"a"] * 3, lost=[1]), ValueError, r"shards\[1\] is read-only"),
        (lambda: CODE.reconstruct([b"a"] * 3, lost=[-1]), ValueError, "lost has -1"),
        (lambda: CODE.update(2, b"a", b"b", [bytearray(1)]), ValueError, "index is 2"),
        (lambda: CODE.locate([b"a"] * 3), sheaf.UnsupportedError, "m is 1"),
        (lambda: CODE.join([b"a"] * 3, 3), ValueError, "size is 3; .* from 0 to 2"),
        (lambda: CODE.join([b"a", None, b"a"], 1), ValueError, r"shards\[1\] is None"),
        (lambda: CODE.join([b"a"], 1), ValueError, "shards has 1 shards"),
    ],
)
def test_a_wrong_argument_is_named(call, kind, words):
    with pytest.raises(kind, match=words or None):
        call()


@pytest.mark.parametrize("matrix", ["isal_cauchy", "jerasure"])
@pytest.mark.parametrize("lost", [[], [0], [8], [2, 9], [5, 6]])
def test_a_damaged_survivor_is_found_and_nothing_is_written(matrix, lost):
    code, whole = sheaf.Code(7, 3, matrix), random_shards(10, 301)
    code.encode(whole[:7], out=whole[7:])
    for damaged in sorted(set(range(10)) - set(lost)):
        shards = whole.copy()
        shards[lost] = 0xEE
        shards[damaged, 30 * damaged] ^= 4
        before = shards.copy()
        with_gaps = [None if i in lost else shard for i, shard in enumerate(shards)]
        with_one_gap = [None if [i] == lost[:1] else shard for i, shard in enumerate(shards)]
        for given, in_place in [(shards, lost), (with_gaps, []), (with_one_gap, lost)]:
            with pytest.raises(sheaf.UnrecoverableError, match="disagree"):
                code.reconstruct(given, lost=in_place)
            assert (shards == before).all()
        code.reconstruct(with_one_gap, lost=[*lost, damaged])
        code.reconstruct(shards, lost=np.array([*lost, *lost], int))
        assert (shards == whole).all()


def test_shards_that_are_rebuilt_must_not_overlap():
    shard = np.zeros(4, np.uint8)
    with pytest.raises(sheaf.InvalidArgumentError, match="overlap"):
        sheaf.Code(1, 3).reconstruct([shard, shard, bytes(4), bytes(4)], lost=[0, 1])


@pytest.mark.parametrize("k", [1, 4, 250])
@pytest.mark.parametrize("size", [0, 1, 3, 4, 5, 1001])
def test_bytes_of_any_length_are_split_and_joined(k, size):
    code, data = sheaf.Code(k, 2), np.random.default_rng(size).bytes(size)
    shards = code.split(data)
    assert shards.shape == (k, -(-size // k))
    assert shards.tobytes() == data.ljust(shards.size, b"\0")
    assert code.join(shards, size) == data
    stripe = code.reconstruct([None, *map(bytes, shards[1:]), *code.encode(shards)])
    assert code.join(stripe, size) == code.join([*stripe[:k], None, None], size) == data


def test_a_tensor_is_split_into_tensors():
    tensor = torch.randn(3, 5)
    shards = sheaf.Code(7, 1).split(tensor)
    assert isinstance(shards, torch.Tensor)
    assert sheaf.Code(7, 1).join(shards, tensor.nbytes) == tensor.numpy().tobytes()
