import pytest

import unmine
from unmine.model.edits import Edits


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes as a file."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def edited(saved, tmp_path):
    """The bytes of a file after edits by item name, once it has read back as those edits demand."""

    def edit(content, removed=(), added=(), new=(), name="data.csv", **options):
        source = unmine.read(saved(content, name), **options)
        ids = source.baskets.names.index
        cells = ([(row, ids(item)) for row, item in each] for each in (removed, added))
        edits = Edits(*cells, [map(ids, items) for _, items in new], [place for place, _ in new])
        out = tmp_path / f"release-{name}"
        source.write(edits, out)
        assert list(source.reopen(out, edits)) == edits.apply(source.baskets).to_lists()
        return out.read_bytes()

    return edit
