import os

from headstart.files.cache import FileCache


def test_it_stays_within_its_size_and_keeps_what_is_used(tmp_path):
    cache = FileCache(tmp_path, 10_000)
    cache.put(1, "used", b"x" * 100)
    for number in range(400):
        cache.put(number % 3, number, b"y" * 100)
        for path in tmp_path.glob("*/*"):  # the file system's clock is coarse
            os.utime(path, (0, path.stat().st_mtime - 1))
        assert cache.get(1, "used")
        assert sum(path.stat().st_size for path in tmp_path.glob("*/*")) <= 10_000
    assert (cache.get(0, 0), cache.get(0, 399)) == (None, b"y" * 100)


def test_a_folder_that_cannot_be_written_only_caches_nothing(tmp_path):
    (tmp_path / "file").touch()
    cache = FileCache(tmp_path / "file", 10_000)
    cache.put(1, "key", b"x")
    assert cache.get(1, "key") is None
