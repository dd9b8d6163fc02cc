"""What tasks do with their blocks, run here without Spark, so that many odd blocks can be tried."""

import operator
from dataclasses import replace
from functools import reduce
from itertools import groupby

import pyarrow as pa
import pytest

import unmine
from tests.job import viewed
from unmine.io.attributes import merge_surveys, survey_columns
from unmine.io.readers.options import tidied_options
from unmine.model.pattern import Pattern
from unmine.model.views import Groupings, combine_views
from unmine.options import ReadOptions
from unmine.patterns.link_counts import count_links, link_query
from unmine.patterns.view_counts import sum_views


@pytest.mark.parametrize("seed", range(6))
def test_blocks_of_one_key_add_up_to_the_whole(installed, tmp_path, seed):
    """Some then have no group, no customer on one line, no mined line, or no item at all."""
    from unmine.spark.baskets import _to_store, no_rows
    from unmine.spark.lines import _LineReader
    from unmine.spark.reader import PLACE, Reader

    job = viewed.generate(seed)
    rows = [row | {"Store": ""} if place % 7 == 0 else row for place, row in enumerate(job.rows[:45])]
    rows.append(rows[0] | {"Invoice": "void", "Item": "", "Name": ""})
    reading = {name: job.options[name] for name in ("basket", "item", "leave_out", "label") if name in job.options}
    columns = dict.fromkeys(["Store", "Date:month", "Store,Date:year"], "within")
    whole = unmine.read(job._replace(rows=rows).save(tmp_path / "lines.csv"), **reading).lines(columns)
    secret, groupings = Pattern(tuple(whole.baskets.ids[name] for name in "ab")), Groupings(list(columns))
    views = combine_views(whole, [secret], whole.names, groupings)

    reader = Reader(pa.Table.from_pylist(rows).schema, tidied_options(ReadOptions(**reading)), None).laid_out()
    keys = groupby(rows, operator.itemgetter("Invoice"))
    tables = [pa.Table.from_pylist([row | {PLACE: 0} for row in lines]) for _, lines in keys]
    blocks = list(map(reader.read, tables))
    assert sum(len(_to_store(block).baskets) for block in blocks) == len(whole.baskets)
    for _, data in blocks:
        data.check_releasable([("a", "b")], as_is=True)
        data.check_minable()
    surveys = (survey_columns(data.grid, columns, data.rows_by_key()) for _, data in blocks)
    reader = replace(reader, elsewhere=reduce(merge_surveys, surveys))
    lines_of = _LineReader(columns, no_rows(whole.baskets.names), whole.names)
    query = link_query(whole, [secret], whole.names, groupings, False)

    def sums(lines):
        return [*sum_views(lines, views).values(), *(each.sums for each in count_links(lines, query).values())]

    parts = [sums(lines_of(reader.read(table))) for table in tables]
    for expected, *part in zip(sums(whole), *parts, strict=True):
        found = reduce(operator.add, part)
        assert (list(found.groups), found.values.tolist()) == (list(expected.groups), expected.values.tolist())
