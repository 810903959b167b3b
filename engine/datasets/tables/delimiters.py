"""Which character separates the cells of a text file."""

import re

from engine.datasets.source import DELIMITERS
from engine.datasets.spellings import is_number
from engine.errors import InputError

_SAMPLE_LINES = 200
QUOTED = r'"[^"]*"'


def choose_delimiter(name: str, text: str) -> str:
    """The key in `DELIMITERS` of the first that most lines hold outside quotes and lists."""
    sample = re.sub(rf"{QUOTED}|\[[^\[\]\n]*\]", "q", text).split("\n")
    lines = [line for line in sample if line.strip() and line[0] != "#"][:_SAMPLE_LINES]
    for key in ("tab", "semicolon", "bar", "comma", "space"):
        holding = [
            line for line in lines if DELIMITERS[key] in (line.strip() if key == "space" else line)
        ]
        if 2 * len(holding) > len(lines) or (holding and holding == lines[len(lines) // 2 :]):
            return _comma_or_decimal_mark(name, lines) if key == "comma" else key
    return "none"


def _comma_or_decimal_mark(name: str, lines: list[str]) -> str:
    """Commas in "1 0,53" and "0,053" separate nothing; in "1,53" they may."""
    body = lines[len(lines) // 2 :]
    words = [word for line in body for word in line.split() if "," in word]
    if not all(is_number(word) and word.strip(",") == word for word in words):
        return "comma"
    titles = [line for line in lines if not any(map(is_number, line.split()))]
    if titles and "," in titles[-1] and len(titles[-1].split(",")) == len(body[-1].split(",")):
        return "comma"
    if all(len(line.split()) > 1 for line in body):
        return "space"
    numbers = [line.strip() for line in lines if is_number(line.strip())]
    fractions = all(re.match(r"[-+−]?0,", number) for number in numbers)
    if fractions or any(re.search(r"^[^,]*$|^[-−]0,|,0\d|,\d{7}", number) for number in numbers):
        return "none"
    raise InputError(
        f"{name} has lines such as “{words[0]}”, which may be one number with a decimal comma or "
        "two cells. Add a header line with commas between its names, or use decimal points."
    )
