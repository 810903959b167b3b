"""How numbers and names read, wherever they are shown."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

NOT_ENOUGH_DATA = "not enough data"
_BOUND_SPACE = re.compile(" (?=%|× 10[⁰¹²³⁴-⁹⁻])|(?<=×) (?=10[⁰¹²³⁴-⁹⁻])")
_DIGITS = re.compile("[0-9]+")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")
# Python holds a byte that is not UTF-8 as U+DC00 plus the byte.
_SURROGATES = {code: f"\\u{code:x}" for code in range(0xD800, 0xE000)} | {
    0xDC00 + byte: f"\\x{byte:x}" for byte in range(0x80, 0x100)
}


def legible(text: str) -> str:
    r"""Text that can be shown and saved: a file name's bytes that are not UTF-8 read as \xe9."""
    return text if text.isascii() else text.translate(_SURROGATES)


def without_controls(line: str) -> str:
    """The line with spaces for control characters, which a terminal would obey."""
    return legible(line).translate(_CONTROLS)


def natural_key(text: str) -> str:
    """What to sort texts by: case does not count, and s2 comes before s10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), text.casefold())


def unbroken(text: str) -> str:
    """Text in which no line can break before a percent sign, or within 1.4 × 10⁶."""
    return _BOUND_SPACE.sub("\N{NO-BREAK SPACE}", text)


def percent(fraction: float | None) -> str:
    """A rate to three significant digits, never in exponent form: "0.00120 %"."""
    if fraction is None or math.isnan(fraction):
        return NOT_ENOUGH_DATA
    value = 100 * fraction
    if value in (0, 100):
        return f"{value:.0f} %"
    # Near 100 %, the digits that matter are those of what is missing.
    telling = 10 * (100 - value) if 99 < value < 100 else abs(value)
    decimals = min(10, max(0, 2 - math.floor(math.log10(float(f"{telling:.3g}")))))
    return f"{value:.{decimals}f} %"


def round_percent(fraction: float) -> str:
    """A chosen rate, such as a target, without trailing zeros: "0.1 %"."""
    return f"{100 * fraction:.10f}".rstrip("0").rstrip(".") + " %"


def power_of_ten(exponent: int) -> str:
    """A power of ten with a raised exponent: "10⁶"."""
    return "10" + str(exponent).translate(_SUPERSCRIPTS)


def magnitude(log10: float) -> str:
    """A number given by its logarithm: "562", or "1.4 × 10¹⁰"."""
    if log10 < 6:
        return f"{10**log10:,.0f}" if log10 >= 1 else f"{10**log10:.2g}"
    exponent = math.floor(log10)
    mantissa = round(10 ** (log10 - exponent), 1)
    if mantissa >= 10:
        mantissa, exponent = 1.0, exponent + 1
    return f"{mantissa:.1f} × {power_of_ten(exponent)}"


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """A count with its noun: "1 row", "2,000 rows"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few names: "a, b and 3 more"."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def distinct_names(names: Sequence[str], paths: Sequence[Path | None] = ()) -> list[str]:
    """The names, where equal ones gain the nearest folder that tells them apart, or a number."""
    found = list(names)
    for name in {name for name in names if names.count(name) > 1} if paths else ():
        places = [place for place, one in enumerate(names) if one == name]
        owners = [paths[place] for place in places]
        folders = [one.absolute().parent.parts[::-1] if one else () for one in owners]
        levels = (level for level in zip(*folders, strict=False) if len({*level}) > 1)
        for place, folder in zip(places, next(levels, ()), strict=False):
            found[place] = f"{folder}/{name}"
    seen: Counter[str] = Counter()
    for place, name in enumerate(found):
        while found[place] in found[:place]:
            seen[name] += 1
            found[place] = f"{name} ({seen[name] + 1})"
    return found
