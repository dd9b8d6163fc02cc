"""However a sheet's XML is spelt, its cells are those that Calamine reads from the whole of it."""

import io
import zipfile

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from unmine.errors import InputError
from unmine.io.containers.workbook import Workbook
from unmine.io.containers.xlsx import Sheet
from unmine.io.containers.xlsx_scan import TooManyCellsError, condense
from unmine.io.grid import Patch

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
CELLS = [
    "/>",
    ' s="0" />',
    "><~v>7</~v></~c>",
    " t='n'><~v>7.25</~v></~c >",
    ' t="b"><~v>1</~v></~c>',
    ' t="s">\n <~v>0</~v>\n</~c>',
    ' t="str"><~f aca="a>b">1&lt;2</~f><~v>a &amp; b</~v></~c>',
    ' t="inlineStr"><~is><~t>é r="B9" /></~t></~is></~c>',
    ' t="inlineStr"><~is><~r><~t>a</~t></~r><~r><~t>b</~t></~r><~rPh sb="0" eb="1"><~t>c</~t></~rPh></~is></~c>',
    ' t="inlineStr"><~is><~t><![CDATA[</c><c>]]></~t></~is></~c>',
    "><!-- </c> --><~v>8</~v></~c>",
]
ADDRESSES = ["", ' r="%s"', " r='%s'", '\n r = "%s"', ' cm="0" r="%s"']
BETWEEN = ["", "\n  ", '<!-- <c r="A1"><v>1</v></c> -->', "<?note <c> ?>"]


def saved(path, rows, prefix=""):
    with xlsxwriter.Workbook(template := io.BytesIO(), {"in_memory": True}) as book:
        book.add_worksheet().write(0, 0, "shared")
    xml = f'<~worksheet xmlns="{MAIN}" xmlns:x="{MAIN}"><~sheetData>{rows}</~sheetData></~worksheet>'
    with zipfile.ZipFile(template) as source, zipfile.ZipFile(path, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, xml.replace("~", prefix) if name.endswith("sheet1.xml") else source.read(name))
    return path


def whole(path):
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())).get_sheet_by_index(0, load_merged_cells=False)
    return [list(map(repr, row)) for row in sheet.to_python(skip_empty_area=False, empty_as_none=True)]


def scanned(sheet):
    return [[repr(sheet.values[code]) for code in row] for row in sheet.codes.T]


@st.composite
def sheets(draw):
    xml, row = "", 0
    for _ in range(draw(st.integers(0, 4))):
        address, column = draw(st.sampled_from(ADDRESSES)), 0
        row += draw(st.integers(1, 3)) if address else 1
        xml += f"<~row{address and address % row}>"
        for cell in draw(st.lists(st.sampled_from(CELLS), max_size=4)):
            address = draw(st.sampled_from(ADDRESSES))
            column += draw(st.sampled_from([1, 2, 26])) if address else 1
            name = f"{xlsxwriter.utility.xl_col_to_name(column - 1)}{row}"
            xml += f"<~c{address and address % name}{cell}{draw(st.sampled_from(BETWEEN))}"
        xml += "</~row>"
    return xml


@settings(max_examples=40, deadline=None, derandomize=True)
@given(sheets(), st.sampled_from(["", "x:"]))
def test_any_spelling_is_read_and_copied(tmp_path_factory, rows, prefix):
    path = saved(tmp_path_factory.mktemp("sheet") / "data.xlsx", rows, prefix)
    sheet = Sheet(path)
    assert scanned(sheet) == whole(path)
    Workbook(sheet, lambda _: (0, False)).write(Patch(np.arange(sheet.height)), copy := path.with_name("copy.xlsx"))
    assert whole(copy) == whole(path)


def test_many_distinct_cells_keep_their_places(tmp_path):
    rows = "".join(f'<row><c><v>{row}</v></c><c s="{row % 2}"/><c><v>{row % 7}.5</v></c></row>' for row in range(9000))
    sheet = Sheet(path := saved(tmp_path / "data.xlsx", rows))
    assert scanned(sheet) == whole(path)
    Workbook(sheet, lambda _: (0, False)).write(Patch(np.arange(sheet.height)[::-1]), copy := tmp_path / "copy.xlsx")
    assert whole(copy) == whole(path)[::-1]


@pytest.mark.parametrize(
    "rows",
    ["<c><v>1</v></c>", "<row><c><v>1</v></a></row>", '<row><c r="1A"/></row>', '<row r="0"/>', "<row><a></c></row>"],
)
def test_damaged_cells_are_refused(rows, tmp_path):
    with pytest.raises(InputError, match="no readable xlsx"):
        Sheet(saved(tmp_path / "data.xlsx", rows))


def test_a_sheet_that_is_cut_off_or_too_large_is_refused():
    cells = "".join(f'<c r="A1"{cell}{BETWEEN[-1]}' for cell in CELLS)
    xml = f"<sheetData><row>{cells}</row></sheetData>".replace("~", "").encode()
    assert len(condense(xml, len(CELLS))[0].code) == len(CELLS)
    with pytest.raises(TooManyCellsError):
        condense(xml, len(CELLS) - 1)
    for end in range(len(xml)):
        with pytest.raises(ValueError, match="cells"):
            condense(xml[:end], len(CELLS))
