"""Compressed data is read at any offset, and gzip data without starting over."""

import gzip
import random
from itertools import pairwise

import pytest

from offloadarch.formats.io import streams
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region, in_memory

DATA = bytes(random.Random(1).choices(b"abcdefgh", k=400_000))


@pytest.fixture(autouse=True)
def small_buffers(monkeypatch):
    for name in ("_KEPT_BYTES", "_STEP_BYTES", "_BYTES_BETWEEN_BOOKMARKS"):
        monkeypatch.setattr(streams, name, 4096)


class CountingSource:
    def __init__(self, data):
        self.data, self.bytes_read = data, 0

    def read_at(self, offset, size):
        self.bytes_read += size
        return self.data[offset : offset + size]


@pytest.mark.parametrize("seed", range(6))
def test_any_place_in_a_gzip_file_of_several_members(seed):
    chance = random.Random(seed)
    cuts = [0, *sorted(chance.choices(range(len(DATA)), k=seed)), len(DATA), len(DATA)]
    members = [gzip.compress(DATA[start:end]) for start, end in pairwise(cuts)]
    packed = b"".join(member + bytes(chance.choice([0, 700])) for member in members)
    assert gzip.decompress(packed) == DATA
    source = streams.decompressed(in_memory(packed), "gzip")
    for _ in range(100):
        offset, size = chance.randrange(len(DATA) + 100), chance.randrange(9000)
        assert source.read_at(offset, size) == DATA[offset : offset + size]
    assert source.size() == len(DATA)


def test_going_back_does_not_start_over():
    data = random.Random(2).randbytes(4 << 20)
    stored = CountingSource(gzip.compress(data, 1))
    source = streams.decompressed(Region(stored, len(stored.data)), "gzip")
    source.size()
    first_pass = stored.bytes_read
    assert source.read_at(len(data) - 100_000, 10) == data[-100_000:][:10]
    assert stored.bytes_read - first_pass < first_pass / 10


@pytest.mark.parametrize(
    "damage",
    [
        lambda packed: packed[:-1],
        lambda packed: packed[:5000],
        lambda packed: packed[:-8] + bytes(8),
        lambda packed: packed[:5000] + bytes(len(packed) - 5000),
        lambda packed: packed + b"more",
    ],
)
def test_damage_is_noticed(damage):
    with pytest.raises(Unreadable, match="does not inflate"):
        streams.decompressed(in_memory(damage(gzip.compress(DATA))), "gzip").size()
