import bz2
import gzip
import lzma
from zipfile import ZipFile

import pytest

from tests.inputs.samples import CLEAN, cells, read
from undertow import InputError
from undertow.inputs import tables


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_file_is_unpacked_within_the_limit(tmp_path, monkeypatch, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert list(read(tmp_path, packed, f"a.csv.{suffix}")["race"]) == ["White", "Black"]
    record = module.compress(b'{"race": "White", "decision": 1}')
    assert list(read(tmp_path, record, f"a.jsonl.{suffix}")["decision"]) == ["1"]
    with pytest.raises(InputError, match="Could not unpack"):
        read(tmp_path, packed[:-9], f"a.csv.{suffix}")
    monkeypatch.setattr(tables, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        read(tmp_path, module.compress(CLEAN.encode() * 100), f"a.csv.{suffix}")


def test_a_zip_file_must_hold_one_table(tmp_path):
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("loans/a.csv", CLEAN)
        archive.writestr("__MACOSX/loans/._a.csv", "")
    assert cells(tmp_path / "a.zip", ["race"]) == [["White"], ["Black"]]
    with ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", CLEAN)
    with pytest.raises(InputError, match="holds 2 files"):
        cells(tmp_path / "a.zip", ["race"])
