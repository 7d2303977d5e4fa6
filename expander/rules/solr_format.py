"""Splits a line of Solr's synonym format.

Lucene's parser treats only `,`, `=>`, a backslash and a leading `#` as special. The additions here (weights,
trailing comments, and what spreadsheets write) apply only where Lucene's reading has no plausible use.
"""

import re
import string
import unicodedata
from collections.abc import Callable

from expander.errors import InputError

type WarningSink = Callable[[str], None]

_COMMENT = re.compile(r"""^[\s"';]*#.*|\s#\s+[^\s,=].*|(?<=[^\s,>])\s+#$""")
_ESCAPE = re.compile(r"\\(.)")
# Escaped characters are moved to a private use plane while the line is split.
_ESCAPE_OFFSET = 0x100000
_UNESCAPE = {_ESCAPE_OFFSET + code: code for code in map(ord, string.punctuation + "→⇒“”")}
_MASK = {code: masked for masked, code in _UNESCAPE.items()}
_CELL_SEPARATOR = re.compile(r"[;\t]")
_SPACED_CELL_SEPARATOR = re.compile(r'\t|(?<=[\w"”]);++(?=[\s"“]|$)')
_MISTYPED_ARROW = re.compile(r"(?<=\w)(?:\s?(->|→|⇒)\s?|\s(=|=\s>)\s)(?=\w)")
_DECIMAL_COMMA = re.compile(r"(\|\d),(\d+)(?=\s*(?:,|=>|$))")
_QUOTED_LINE = re.compile(r'"(\w(?:[^"]|"")*+)"[,;\t]*')
_WEIGHT = re.compile(r"(?:\| ?([-+]?[\d.]+)|\^ ?(\d*\.\d+))$")


def strip_comment(line: str) -> str:
    return (_COMMENT.sub("", line) if "#" in line else line).strip()


def mask_escapes(line: str) -> str:
    """Replace each escaped punctuation mark with a placeholder that no pattern treats as syntax."""
    if "\\" not in line:
        return line
    return _ESCAPE.sub(lambda match: match[1].translate(_MASK), line)


def unmask_escapes(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_UNESCAPE))


def split_items(text: str, expected: str = "", separator: re.Pattern[str] = _CELL_SEPARATOR) -> list[str]:
    """Split at commas, or at `separator` if there are none. With `expected`, an empty list is an error."""
    cells = [" ".join(cell.split()) for cell in (text.split(",") if "," in text else separator.split(text))]
    if '"' in text or "“" in text:
        cells = [_unquote_cell(cell) for cell in cells]
    items = [cell for cell in cells if cell]
    if expected and not items:
        raise InputError(f"Expected {expected}.")
    return items


def split_mapping(line: str, warn: WarningSink) -> tuple[list[str], list[str] | None]:
    """Return the items before `=>`, and those after it, or None if the line has no `=>`."""
    if "|" in line and (match := _DECIMAL_COMMA.search(line)):
        warn(f"`{match[0]}` is read as the weight {match[1][1:]}.{match[2]}. Write it with a decimal point.")
        line = _DECIMAL_COMMA.sub(r"\1.\2", line)
    if match := _QUOTED_LINE.fullmatch(line):
        line = match[1].replace('""', '"')
    sides = line.split("=>")
    if len(sides) > 2:
        raise InputError("A line has one `=>` at most. Write each mapping on a line of its own.")
    if len(sides) == 1:
        if match := _MISTYPED_ARROW.search(line):
            arrow = match[1] or match[2]
            message = f"Write `=>` where the line has `{arrow}`, or put a backslash before it."
            if "," not in line:
                raise InputError(message)
            warn(message)
        return split_items(line), None
    inputs = split_items(sides[0], "a word before `=>`", _SPACED_CELL_SEPARATOR)
    outputs = split_items(sides[1], "a word after `=>`", _SPACED_CELL_SEPARATOR)
    if len(outputs) == 1 and re.search(r"\w;\w", outputs[0]):
        warn(
            f"`{unmask_escapes(outputs[0])[:80]}` is one word. Separate words with commas, or escape the `;`."
        )
    return inputs, outputs


def parse_weight(item: str) -> tuple[str, float]:
    """Return the text and weight of `couch|0.5`. `^` needs a decimal point: `m^2` is a word."""
    if not (("|" in item or "^" in item) and (match := _WEIGHT.search(item))):
        return unmask_escapes(item), 1.0
    text, number = item[: match.start()].strip(), match[1] or match[2]
    if not text or not re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)", number) or not float(number):
        raise InputError(f"Cannot read the weight in `{item[:80]}`. Write one above 0, as in `couch|0.5`.")
    # Solr allows boosts above 1, but nothing may outrank the typed word.
    return unmask_escapes(text), min(float(number), 1.0)


def _unquote_cell(cell: str) -> str:
    """Remove quotation marks that enclose the cell. A single one belongs to the word, as in `4"`."""
    if len(cell) > 1 and cell[0] in '"“' and cell[-1] in '"”':
        return cell[1:-1].replace('""', '"').strip()
    return cell
