"""A value as Excel displays it under a format code such as `#,##0.00` or `d mmm yy`.

anydoc formats the numbers. It would write every date as ISO 8601, so dates and times are formatted here.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from io import BytesIO
from operator import eq, ge, gt, le, lt, ne
from xml.sax.saxutils import quoteattr
from zipfile import ZipFile

_TOKEN = re.compile(
    r'"[^"]*"?|[\\_*].|\[[^\]]*\]|general|e[-+]|am/pm|a/p|上午/下午|(?:(?<=s)|(?<=s\]))\.0+|(?<=[hm]:)00'
    r"|g*e+|a{3,4}|b{2,4}|y+|m+|d+|h+|s+|.",
    re.ASCII | re.IGNORECASE | re.DOTALL,
)
_DATE_PART = re.compile(r"[ymdhs]+|g*e+|a{3,4}|b{2,4}|\[[hms]+\]|am/pm|a/p|上午/下午|\.0+", re.ASCII | re.IGNORECASE)
_BARE_TEXT = re.compile(r"(?!general)[a-z]+|[^\x00-\x7f]", re.IGNORECASE)
_GENERAL = ("general", "standard", "g/標準", "g/通用格式", "@", "")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?[0-9]*\.?[0-9]+)\]")
_COMPARE = {"<=": le, ">=": ge, "<>": ne, "<": lt, ">": gt, "=": eq}
_SPREADSHEET = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def format_text(text: str, code: str) -> str:
    sections = _sections(code)
    if len(sections) < 4 and "@" not in sections[-1]:
        return text.strip()
    return "".join(text if token.lower() in ("@", "general") else _literal(token) for token in sections[-1]).strip()


def format_numbers(values: Sequence[float], code: str, date1904: bool = False) -> list[str]:
    """Without a format a number keeps its 15 digits, since how many fit depends on the column's width."""
    if code.lower() in _GENERAL:
        return [f"{value:.15g}" for value in values]
    sections = _sections(code)
    if len(sections) == 1 and "@" in sections[0]:
        return [format_text(f"{value:.15g}", code) for value in values]
    if any(map(_is_date, sections)) and any(_CONDITION.fullmatch(token) for each in sections for token in each):
        return [format_numbers([value], _section_for(value, sections), date1904)[0] for value in values]
    if _is_date(sections[0]):
        return [_date_or_number(value, sections, date1904) for value in values]
    texts = _through_anydoc(values, ";".join(map(_for_anydoc, sections)), date1904)
    # What rounds to zero loses its sign, unless a section for negative numbers asks for one.
    if len(sections) == 1 or "@" in sections[1]:
        texts = [text if re.search("[1-9]", text) else text.removeprefix("-") for text in texts]
    return [" ".join(text.split()).replace("/ ", "/") for text in texts] if "?/" in code else texts


@lru_cache(1_024)
def _sections(code: str) -> list[list[str]]:
    """The tokens for positive numbers, negative numbers, zero and text, as far as the code has them."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _section_for(value: float, sections: list[list[str]]) -> str:
    """The first whose condition the value meets, without that condition. `[<1]h:mm;d mmm` has `h:mm` for 0.5."""
    for section in sections:
        conditions = filter(None, map(_CONDITION.fullmatch, section))
        if all(_COMPARE[each[1]](value, float(each[2])) for each in conditions):
            return "".join(token for token in section if not _CONDITION.fullmatch(token)) or '""'
    return "General"


def _literal(token: str) -> str:
    """What a token shows that does not stand for the value. `[$€-407]` is a currency, and `_)` a space."""
    match token[0]:
        case '"':
            return token.strip('"')
        case "\\":
            return token[1:]
        case "[":
            return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
        case "_":
            return " "
        case "*":
            return ""
    return token


def _for_anydoc(section: list[str]) -> str:
    """anydoc passes over a code that has a bare `¥` or `kg`, or asks for Asian numerals."""
    if _is_date(section):
        return "".join(section)
    tokens = (token for token in section if not token.lower().startswith(("[dbnum", "[natnum")))
    return "".join(f'"{token}"' if _BARE_TEXT.fullmatch(token) else token for token in tokens)


def _through_anydoc(values: Sequence[float], code: str, date1904: bool) -> list[str]:
    """anydoc takes only files, so it gets a workbook of these values. A first column keeps the rows that show none."""
    import anydoc

    rows = "".join(f'<row><c s="0"><v>1</v></c><c s="1"><v>{value!r}</v></c></row>' for value in values)
    parts = {
        "workbook.xml": f'<workbook {_SPREADSHEET} xmlns:r="{_RELATIONSHIPS}"><workbookPr date1904="{date1904:d}"/>'
        '<sheets><sheet name="values" r:id="sheet"/></sheets></workbook>',
        "_rels/workbook.xml.rels": '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
        f'<Relationship Id="sheet" Type="{_RELATIONSHIPS}/worksheet" Target="sheet.xml"/></Relationships>',
        "styles.xml": f'<styleSheet {_SPREADSHEET}><numFmts><numFmt numFmtId="164" formatCode={quoteattr(code)}/>'
        '</numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs></styleSheet>',
        "sheet.xml": f"<worksheet {_SPREADSHEET}><sheetData>{rows}</sheetData></worksheet>",
    }
    with ZipFile(buffer := BytesIO(), "w") as archive:
        for name, xml in parts.items():
            archive.writestr(f"xl/{name}", xml)
    grids = (block.table.grid for block in anydoc.to_document(buffer.getvalue(), "xlsx").blocks if block.table)
    cells = ([block for slot in row[1:] if slot.cell for block in slot.cell.blocks] for grid in grids for row in grid)
    return ["".join(part.text or "" for block in cell for part in block.content or ()).strip() for cell in cells]


def _is_date(section: list[str]) -> bool:
    return any(map(_DATE_PART.fullmatch, section)) and not {"0", "#", "?", "general"} & {*map(str.lower, section)}


def _date_or_number(days: float, sections: list[list[str]], date1904: bool) -> str:
    """Excel fills a cell with # if its date is out of range. The number says more."""
    place = 0 if days > 0 else 1 if days < 0 else 2
    has_own_section = place < len(sections) and "@" not in sections[place]
    section = sections[place if has_own_section else 0]
    is_duration = any(token.lower().startswith(("[h", "[m", "[s")) and _is_date([token]) for token in section)
    with suppress(ValueError, OverflowError):
        if days >= 0 or has_own_section:
            if _is_date(section):
                return _date(abs(days), section, date1904)
            return format_numbers([abs(days)], "".join(section) or '""')[0]
        if is_duration or date1904:
            return f"-{_date(-days, section, date1904)}"
    return f"{days:.15g}"


def _date(days: float, section: list[str], date1904: bool) -> str:
    codes = [token.lower() for token in section if _DATE_PART.fullmatch(token)]
    decimals = next((len(code) - 1 for code in codes if code.startswith(".")), 0)
    seconds, fraction = divmod(int(days * 86_400 * 10**decimals + 0.5), 10**decimals)
    # Excel counts from 0 January 1900, and through a 29 February of that year, which never was.
    is_day_zero = seconds < 86_400 and not date1904
    epoch = "1904-01-01" if date1904 else "1900-01-01" if is_day_zero else "1899-12-31" if days < 60 else "1899-12-30"
    moment = datetime.fromisoformat(epoch) + timedelta(seconds=seconds)
    day = 0 if is_day_zero else moment.day
    hour = (moment.hour % 12 or 12) if {"am/pm", "a/p", "上午/下午"} & {*codes} else moment.hour
    # Sheets name the days of the week by formatting the numbers 1 to 7, of which Excel takes 1 for a Sunday.
    weekday = moment if date1904 else datetime.fromisoformat("1899-12-30") + timedelta(seconds=seconds)

    def part(before: str, code: str, after: str) -> str:
        width = len(code)
        match code[0]:
            case "[":
                return f"{seconds // {'h': 3_600, 'm': 60, 's': 1}[code[1]]:0{width - 2}}"
            case ".":
                return f".{fraction:0{decimals}}"
            case "a" | "d" if width > 2 and "/" not in code:
                return f"{weekday:%a}" if width == 3 else f"{weekday:%A}"
            case "上":
                return "上午" if moment.hour < 12 else "下午"
            case "b":  # The Buddhist year.
                return str(moment.year + 543)[-width:]
            case "a":
                return ("AM" if moment.hour < 12 else "PM")[: width // 2]
            case "e" | "g":  # The year of an era, which is given as the common one.
                return f"{moment:%Y}"
            case "y":
                return f"{moment:%Y}" if width > 2 else f"{moment:%y}"
            case "m" if width > 2:
                return f"{moment:%B}"[: {3: 3, 5: 1}.get(width)]
            case "m" if "h" in before or "s" in after:
                return f"{moment.minute:0{width}}"
        number = {"m": moment.month, "d": day, "h": hour, "s": moment.second}[code[0]]
        return f"{number:0{min(width, 2)}}"

    parts = map(part, ["", *codes], codes, [*codes[1:], ""])
    return "".join(next(parts) if _DATE_PART.fullmatch(token) else _literal(token) for token in section).strip()
