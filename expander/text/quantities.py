"""Numbers with units, and their spellings: `16gb`, `16 GB`; `4"`, `4 in.`, `4 inch`; `two door`, `2-door`."""

import re

_NUMBER_NAMES = """
zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
"""
NUMBER_WORDS = frozendict(
    zip(_NUMBER_NAMES.split(), map(str, (*range(20), *range(20, 100, 10))), strict=True)
)
_WORDS_BY_NUMBER = {digits: word for word, digits in NUMBER_WORDS.items() if int(digits) <= 12}
_UNITS = """
in" inch inches | ft' foot feet | yd yard yards | mm millimeter millimeters | cm centimeter centimeters |
m meter meters metre metres | km kilometer kilometers | oz ounce ounces | lb,lbs pound pounds | g gram
grams | mg milligram milligrams | kg kilogram kilograms | ml milliliter milliliters | l liter liters
litre litres | gal gallon gallons | qt quart quarts | v volt volts | w watt watts | kw kilowatt kilowatts
| amp amps ampere | hp horsepower | hz hertz | mhz megahertz | ghz gigahertz | kb kilobyte kilobytes | mb
megabyte megabytes | gb gigabyte gigabytes | tb terabyte terabytes | mp megapixel megapixels | hr,hrs
hour hours | min minute minutes | yr,yrs year years | pc,pcs piece pieces | pk pack | ct count | mah |
rpm | psi | btu | mph | dpi
"""
"""Each unit's abbreviations, with its symbol last, and then its names."""
_QUANTITY = re.compile(r"(\d+(?:[./]\d+)?|[a-z]+(?=[- ]))[- ]?([a-z]+|[\"”″'’′])")
_MODEL_NUMBER = re.compile(r"([a-z]{2,})([- ]?)(\d+(?:\.\d+)?)")
_MAX_OPEN_PREFIX_LENGTH = 4
UNIT_SYMBOL = re.compile(r"(?<=\d)[\"”″'’′](?!\w)")


def _parse_units() -> dict[str, tuple[list[str], list[str]]]:
    """Map each spelling of a unit to the unit's abbreviations and names."""
    units: dict[str, tuple[list[str], list[str]]] = {}
    for definition in _UNITS.split("|"):
        abbreviations, *names = definition.split()
        symbols = {'"': '"”″', "'": "'’′"}.get(abbreviations[-1], "")
        spellings = abbreviations.rstrip("\"'").split(","), names
        units |= dict.fromkeys((*spellings[0], *names, *symbols), spellings)
    return units


_SPELLINGS_BY_UNIT = _parse_units()


def is_unit(word: str) -> bool:
    return word in _SPELLINGS_BY_UNIT


def list_quantity_spellings(key: str, next_word: str = "") -> list[str]:
    """Return the other spellings of a number with a unit or a counted noun, or of a name with a number.

    A spelling with a space is a phrase, so it matches the hyphenated form too. `next_word` follows `key` in
    the query.
    """
    spellings = []
    if (match := _QUANTITY.fullmatch(key)) and (digits := NUMBER_WORDS.get(match[1], match[1]))[0].isdigit():
        unit = match[2]
        abbreviations, names = _SPELLINGS_BY_UNIT.get(unit, ([], [unit]))
        spellings += [f"{digits} {name}" for name in (*abbreviations, *names)]
        spellings += [digits + name for name in (*abbreviations, *names[:1]) if abbreviations]
        if digits in _WORDS_BY_NUMBER and names and len(names[0]) > 2:
            spellings.append(f"{_WORDS_BY_NUMBER[digits]} {unit if unit in names else names[0]}")
        if "in" in abbreviations and unit.isalpha():
            # Analyzers drop the symbol in `4"`. A bare integer would match any size or count.
            spellings += [digits] if "." in digits else [f"{digits} {next_word}"] if next_word else []
    elif (match := _MODEL_NUMBER.fullmatch(key)) and (
        not match[2] or len(match[1]) <= _MAX_OPEN_PREFIX_LENGTH
    ):
        spellings += [f"{match[1]} {match[3]}", match[1] + match[3]]
    return [spelling for spelling in dict.fromkeys(spellings) if spelling != key.replace("-", " ")]
