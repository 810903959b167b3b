"""A table as LaTeX that compiles whatever its names hold, and fits the page."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from engine.core.wording import unbroken, without_controls
from engine.documents.document import Column, Table, cell_text

# In characters of a small font, on the page of a two-column journal:
_COLUMN_WIDTH, _PAGE_WIDTH, _GAP, _MIN_WRAPPED = 56, 112, 2, 14
_LINES_PER_PAGE = 42
_HEADER = r"% Needs \usepackage{booktabs}. With graphicx, a wide table shrinks to fit."
_UNICODE_HEADER = (
    r"% \unicodetext{A}{B} sets A under XeLaTeX or LuaLaTeX, given a font that has it, and else B.",
    r"\providecommand{\unicodetext}[2]{\ifdefined\Umathchar#1\else#2\fi}",
)
_RAISED, _LOWERED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉"
_DIGITS = str.maketrans(_RAISED + _LOWERED, "-" + 2 * "0123456789")
# What pdfLaTeX sets of the Latin letters and signs up to U+017F: in the T1 encoding only, or never.
_T1_ONLY, _NEVER = "«»ÐðÞþĄąĐđĘęĮįŊŋŲų", "ĦħĸĿŀŉŦŧſ"
_PUNCTUATION = "–—‘’“”…•€†‰"
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_MATH = {
    **dict(
        zip(
            "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", (f"\\{one}" for one in _GREEK.split()), strict=True
        )
    ),
    "∞": r"\infty",
    "×": r"\times",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "≠": r"\neq",
    "±": r"\pm",
    "→": r"\rightarrow",
    "↔": r"\leftrightarrow",
    "√": r"\surd",
    "−": "-",
    "′": "'",
}
_ESCAPES = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    # Braced, or a row that starts with one would be read as an argument of the row before.
    **{sign: "{" + sign + "}" for sign in "[]*"},
    **{sign: f"${command}$" for sign, command in _MATH.items()},
    **{
        sign: rf"\unicodetext{{{sign}}}{{{{\fontencoding{{T1}}\selectfont {sign}}}}}"
        for sign in _T1_ONLY
    },
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "\N{NO-BREAK SPACE}": "~",
}


def table_latex(table: Table) -> str:
    """The table as a float, or as several if it is longer than a page.

    One too wide for a journal's column spans both. Headings and long texts wrap, and what is
    still too wide is scaled down.
    """
    columns = table.text_columns
    widths = _widths(columns)
    cells = [_cells(column, width) for column, width in zip(columns, widths, strict=True)]
    heading, *rows = zip(*cells, strict=True)
    kind = "table*" if sum(widths) + _GAP * len(widths) > _COLUMN_WIDTH else "table"
    sides = ["l" if column.format == "text" else "r" for column in columns]
    lines = []
    for number, page in enumerate(_pages(rows)):
        caption = f"{table.title}, continued." if number else f"{table.title}. {table.caption}"
        lines += [
            *[r"\clearpage"] * (number > 0 and number % 10 == 0),  # few floats can wait at once
            rf"\begin{{{kind}}}",
            *[r"  \addtocounter{table}{-1}"] * (number > 0),
            r"  \centering",
            rf"  \caption{{{_escaped(_one_line(caption))}}}",
            r"  \smallskip\small\setlength{\tabcolsep}{4pt}",
            r"  \providecommand{\resizebox}[3]{#3}",
            r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"  \begin{{tabular}}{{{''.join(sides)}}}",
            *[r"    \toprule", _row(heading, sides, "b"), r"    \midrule"],
            *(_row(row, sides, "t") for row in page),
            *[r"    \bottomrule", r"  \end{tabular}}", rf"\end{{{kind}}}"],
        ]
    body = "\n".join(lines)
    return "\n".join([_HEADER, *_UNICODE_HEADER * ("\\unicodetext" in body), body, ""])


def _widths(columns: Sequence[Column]) -> list[int]:
    """The characters that each column takes. The widest texts wrap until the page holds all."""
    widths = []
    for column in columns:
        title = _one_line(column.title)
        texts = [*title.split(" "), *(cell_text(column, cell) for cell in column.cells)]
        widths.append(max(len(title) // 2 + 2, *map(len, texts)))
    texts_at = [place for place, column in enumerate(columns) if column.format == "text"]
    while texts_at and sum(widths) + _GAP * len(widths) > _PAGE_WIDTH:
        widest = max(texts_at, key=widths.__getitem__)
        if widths[widest] <= _MIN_WRAPPED:
            break
        widths[widest] -= 1
    return widths


def _cells(column: Column, width: int) -> list[list[str]]:
    """The lines of the heading and of each cell."""

    def lines(text: str, bold: bool = False) -> list[str]:
        text = _one_line(text)
        parts = map(_escaped, textwrap.wrap(text, width) if len(text) > width else [text])
        return [rf"\textbf{{\boldmath {part}}}" if bold else part for part in parts]

    cells = (lines(cell_text(column, cell), column.is_best(cell)) for cell in column.cells)
    return [lines(column.title), *cells]


def _pages(rows: Sequence[Sequence[list[str]]]) -> Iterator[Sequence[Sequence[list[str]]]]:
    start = lines = 0
    for place, row in enumerate(rows):
        height = max(map(len, row))
        if lines and lines + height > _LINES_PER_PAGE:
            yield rows[start:place]
            start, lines = place, 0
        lines += height
    yield rows[start:]


def _row(cells: Sequence[list[str]], sides: Sequence[str], anchor: str) -> str:
    def stacked(lines: list[str], side: str) -> str:
        text = r"\\".join(lines)
        return (
            rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
            if lines[1:]
            else text
        )

    return "    " + " & ".join(map(stacked, cells, sides)) + r" \\"


def _one_line(text: str) -> str:
    return unbroken(unicodedata.normalize("NFC", " ".join(without_controls(text).split())))


def _escaped(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        if run := found["raised"] or found["lowered"]:
            return f"${'^' if found['raised'] else '_'}{{{run.translate(_DIGITS)}}}$"
        sign = found[0]
        if sign in _ESCAPES or sign in _PUNCTUATION or (sign < "ƀ" and sign not in _NEVER):
            return _ESCAPES.get(sign, sign)
        plain = unicodedata.normalize("NFKD", sign).encode("ascii", "ignore").decode()
        return rf"\unicodetext{{{sign}}}{{{plain if plain.isalpha() else f'(U+{ord(sign):04X})'}}}"

    escaped = re.sub(
        f"(?P<raised>[{_RAISED}]+)|(?P<lowered>[{_LOWERED}]+)|[^a-zA-Z0-9 ]", escape, text
    )
    return re.sub("-(?=-)", "-{}", escaped)  # or two hyphens would join into a dash
