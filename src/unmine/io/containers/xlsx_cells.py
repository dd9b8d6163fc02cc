"""Copying cells from one xlsx file to another as they are stored (ECMA-376, part 1, section 18).

Libraries pass each cell through a Python value. That rounds numbers to 16 digits, moves dates before 1900, turns errors
into text, and replaces the built-in formats, which follow the reader's locale, with literal ones.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from string import ascii_uppercase, digits
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse, parse
from xml.sax.saxutils import escape, quoteattr
from zipfile import ZIP_DEFLATED, ZipFile

NUMBER, TEXT, BOOLEAN, UNSAVED = "n", "inlineStr", "b", "unsaved"
_FIRST_CUSTOM_FORMAT = 164
_SHEET = "worksheets/sheet1"
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)")


class Stored(NamedTuple):
    """A cell as the file has it."""

    kind: str = NUMBER
    """The file's code for its type, or `UNSAVED` for a formula with no result."""
    content: str | None = None
    format: int | str = 0
    """The number of a built-in format, or the code of another."""


class StoredSheet(NamedTuple):
    columns: dict[int, dict[int, Stored]]
    """By column and row."""
    from_1904: bool
    """Whether dates count from 1904, as in early Excel for the Mac."""


def stored_text(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def read_cells(archive: ZipFile, name: str) -> StoredSheet:
    (main,) = (part for kind, part in _links(archive, "").values() if kind == "officeDocument")
    book, links = parse(archive.open(main)), _links(archive, main)
    parts = dict(links.values())
    strings = list(map(_text, _elements(archive, parts.get("sharedStrings"), "si")))
    formats = _formats(archive, parts.get("styles"))
    sheet = next(each for each in book.iterfind("*/{*}sheet") if each.get("name") == name)
    _, part = links[next(link for key, link in sheet.items() if key.endswith("}id"))]
    columns: dict[int, dict[int, Stored]] = defaultdict(dict)
    row = -1
    for cells in _elements(archive, part, "row"):
        row, column = int(cells.get("r", row + 2)) - 1, -1
        for cell in cells:
            column = _column_number(place.rstrip(digits)) if (place := cell.get("r")) else column + 1
            columns[column][row] = Stored(*_content(cell, strings), formats.get(cell.get("s", "0"), 0))
    return StoredSheet(columns, any(each.get("date1904") in ("1", "true") for each in book.iterfind("{*}workbookPr")))


def _links(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and name of each part that this one refers to, by id."""
    folder = part[: part.rfind("/") + 1]
    links = (each.attrib for each in _elements(archive, f"{folder}_rels/{part[len(folder) :]}.rels", "Relationship"))
    return {
        link["Id"]: (link["Type"].rpartition("/")[2], to[1:] if (to := link["Target"])[:1] == "/" else folder + to)
        for link in links
    }


def _elements(archive: ZipFile, part: str | None, tag: str) -> Iterator[Element]:
    """Streams a part, if there is one."""
    names = {name.lower(): name for name in archive.namelist()}
    if part and part.lower() in names:
        for _, element in iterparse(archive.open(names[part.lower()])):
            if element.tag.endswith("}" + tag):
                yield element
                element.clear()


def _formats(archive: ZipFile, part: str | None) -> dict[str, int | str]:
    """The number format of each style."""
    lists = _elements(archive, part, "numFmts")
    codes = {each.get("numFmtId"): each.get("formatCode", "") for formats in lists for each in formats}
    numbers = [style.get("numFmtId", "0") for styles in _elements(archive, part, "cellXfs") for style in styles]
    return {str(style): codes.get(number) or int(number) for style, number in enumerate(numbers)}


def _text(string: Element) -> str:
    """Without the styling of its runs, and without the phonetic guides."""
    return "".join(each.text or "" for each in (*string.iterfind("{*}t"), *string.iterfind("{*}r/{*}t")))


def _content(cell: Element, strings: list[str]) -> tuple[str, str | None]:
    kind, children = cell.get("t", NUMBER), {child.tag.rpartition("}")[2]: child for child in cell}
    if "is" in children:
        return TEXT, _text(children["is"])
    content = children["v"].text if "v" in children else None
    if content is None and "f" in children and kind != "str":
        return UNSAVED, None
    return (TEXT, strings[int(content)]) if kind == "s" and content else (kind, content)


@cache
def _column_number(letters: str) -> int:
    return sum(26**power * (ascii_uppercase.index(each) + 1) for power, each in enumerate(letters.upper()[::-1])) - 1


@cache
def _column_letters(number: int) -> str:
    return "" if number < 0 else _column_letters(number // 26 - 1) + ascii_uppercase[number % 26]


def write_cells(path: Path, name: str, rows: Iterable[Iterable[Stored]], from_1904: bool) -> None:
    """A workbook of one sheet and nothing else. It has no dates of its own, so the same job gives the same bytes."""
    styles: dict[int | str, int] = {0: 0}
    sheet = "".join(_row(place, cells, styles) for place, cells in enumerate(rows, 1))
    parts = {
        "[Content_Types].xml": _content_types({"workbook": "sheet.main", _SHEET: "worksheet", "styles": "styles"}),
        "_rels/.rels": _relationships(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _relationships(worksheet=f"{_SHEET}.xml", styles="styles.xml"),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINKS}"><workbookPr date1904="{from_1904:d}"/>'
        f'<sheets><sheet name={quoteattr(name)} sheetId="1" r:id="worksheet"/></sheets></workbook>',
        "xl/styles.xml": _styles(list(styles)),
        f"xl/{_SHEET}.xml": f"<worksheet {_MAIN}><sheetData>{sheet}</sheetData></worksheet>",
    }
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for part, xml in parts.items():
            with archive.open(part, "w") as file:
                file.write(f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n{xml}'.encode())


def _row(row: int, cells: Iterable[Stored], styles: dict[int | str, int]) -> str:
    parts = []
    for column, cell in enumerate(cells):
        if cell.content is not None:
            text, style = escape(cell.content, {"\r": "&#13;"}), styles.setdefault(cell.format, len(styles))
            inner = f'<is><t xml:space="preserve">{text}</t></is>' if cell.kind == TEXT else f"<v>{text}</v>"
            parts.append(f'<c r="{_column_letters(column)}{row}" s="{style}" t={quoteattr(cell.kind)}>{inner}</c>')
    return f'<row r="{row}">{"".join(parts)}</row>'


def _content_types(kinds: dict[str, str]) -> str:
    prefix = "application/vnd.openxmlformats-"
    parts = "".join(
        f'<Override PartName="/xl/{part}.xml" ContentType="{prefix}officedocument.spreadsheetml.{kind}+xml"/>'
        for part, kind in kinds.items()
    )
    links = f'<Default Extension="rels" ContentType="{prefix}package.relationships+xml"/>'
    return f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">{links}{parts}</Types>'


def _relationships(**parts: str) -> str:
    links = "".join(f'<Relationship Id="{kind}" Type="{_LINKS}/{kind}" Target="{to}"/>' for kind, to in parts.items())
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'


def _styles(formats: list[int | str]) -> str:
    """A style for each number format, over the font, fills and border that Excel demands."""
    custom = dict(enumerate((each for each in formats if isinstance(each, str)), _FIRST_CUSTOM_FORMAT))
    numbers: dict[int | str, int] = {code: number for number, code in custom.items()}
    codes = "".join(f'<numFmt numFmtId="{number}" formatCode={quoteattr(code)}/>' for number, code in custom.items())
    plain = 'fontId="0" fillId="0" borderId="0"'
    styles = "".join(
        f'<xf numFmtId="{numbers.get(each, each)}" {plain} xfId="0" applyNumberFormat="1"/>' for each in formats
    )
    return (
        f"<styleSheet {_MAIN}>{f'<numFmts>{codes}</numFmts>' if codes else ''}"
        '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
        "<borders><border><left/><right/><top/><bottom/><diagonal/></border></borders>"
        f'<cellStyleXfs><xf numFmtId="0" {plain}/></cellStyleXfs><cellXfs>{styles}</cellXfs>'
        '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    )
