import polars as pl
import pytest

import unmine
from unmine.io import limits as memory


@pytest.fixture
def tight(monkeypatch):
    monkeypatch.setattr(memory, "_SMALL", 0)
    monkeypatch.setattr(memory, "available_memory", lambda: 10_000)


@pytest.mark.parametrize("name", ["data.dat", "data.csv", "data.parquet"])
@pytest.mark.parametrize(("baskets", "fits"), [(10, True), (1000, False)])
def test_a_job_that_cannot_fit_is_refused_naming_spark(tight, tmp_path, name, baskets, fits):
    path, frame = tmp_path / name, pl.DataFrame({"basket": range(baskets), "item": ["tea"] * baskets})
    writers = {
        ".dat": lambda to: to.write_text("1 2\n" * baskets),
        ".csv": frame.write_csv,
        ".parquet": frame.write_parquet,
    }
    writers[path.suffix](path)
    options = {} if path.suffix == ".dat" else {"basket": "basket", "item": "item"}
    if fits:
        assert len(unmine.read(path, **options)) == baskets
    else:
        with pytest.raises(unmine.InputError, match="--spark"):
            unmine.read(path, **options)


def test_available_memory_is_measured():
    assert memory.available_memory() > 10_000_000
