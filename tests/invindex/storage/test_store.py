import os
from dataclasses import replace

import pytest

from invindex import DamageError, FormatError
from invindex.storage.store import Format, Store
from invindex.storage.table import Table, pack, unpack

FORMAT = Format("ledger", 1, "restore a backup")
ROWS = Table(b"r", str)


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "store", FORMAT)
    with store.write() as txn:
        for n in range(500):
            ROWS.put(txn, pack(n), f"row {n} " * 50)
    return store


def count(store):
    with store.read() as txn:
        return len(list(ROWS.keys(txn)))


def test_a_table_scans_only_its_own_keys_in_order(store):
    with store.write() as txn:
        Table(b"s", str).put(txn, pack(1), "other")
        assert [unpack(key) for key, _ in ROWS.items(txn, start=pack(498))] == [498, 499]


def test_a_newer_format_is_refused(tmp_path):
    count(Store(tmp_path, replace(FORMAT, version=2)))
    with pytest.raises(FormatError, match=r"format 2.*up to 1: upgrade"):
        count(Store(tmp_path, FORMAT))


@pytest.mark.parametrize("keep", [0, 100, 8192, 40960, -1, -4096])
@pytest.mark.parametrize("reopen", [True, False])
def test_a_truncated_file_names_the_way_out(store, keep, reopen):
    count(store)
    file = store.folder / "current/data.mdb"
    if reopen:
        store.close()
    os.truncate(file, keep % file.stat().st_size)
    with pytest.raises(DamageError, match=r"ledger .* is damaged .* restore a backup"):
        count(store)


def test_a_snapshot_outlives_the_generation_that_it_reads(store):
    other = Store(store.folder, FORMAT)
    with other.read() as before:
        with store.rebuild() as fresh:
            with fresh.write() as txn:
                ROWS.put(txn, pack(7), "new")
            assert count(other) == 500
        assert count(other) == 1 and ROWS.get(before, pack(499))
    assert len(list(store.folder.iterdir())) == 2


def test_a_failed_rebuild_changes_nothing(store):
    with pytest.raises(KeyError), store.rebuild():
        raise KeyError
    assert count(store) == 500 and len(list(store.folder.iterdir())) == 2


def test_compacting_gives_disk_back(store):
    with store.write() as txn:
        for n in range(490):
            ROWS.delete(txn, pack(n))
    before = (store.folder / "current/data.mdb").stat().st_size
    store.compact()
    assert count(store) == 10 and store.verify() == []
    assert (store.folder / "current/data.mdb").stat().st_size < before / 4
