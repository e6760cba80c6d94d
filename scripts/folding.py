"""Writes core/firth/documents/folding.txt from ICU's transliterators. It needs ICU's program `uconv`.

Collections are indexed with this table, so a table that differs needs new section names.
"""

import subprocess
import sys

from firth.documents.analysis import FOLDING, fold, unaccented

RULES = "Hant-Hans; Hiragana-Katakana; Latin-ASCII; Lower"
HEADING = f"""\
# A letter, and the letters that people type for it. Made by scripts/folding.py with ICU's "{RULES}".
# ICU is Copyright (c) 2016 and later Unicode, Inc., under the Unicode License: https://www.unicode.org/license.txt
"""

every = map(chr, range(128, sys.maxunicode + 1))
letters = [letter for letter in every if letter.isalpha() and unaccented(fold(letter)) == letter]
command = ["uconv", "-f", "utf-8", "-t", "utf-8", "-x", RULES]
output = subprocess.run(command, input="\n".join(letters), capture_output=True, check=True, encoding="utf-8")
table = {old: new for old, new in zip(letters, output.stdout.split("\n"), strict=True) if old != new}
# ICU simplifies a few characters into ones that it would simplify again.
lines = [f"{old} {table.get(new, new)}\n" for old, new in table.items() if new.isalpha()]
FOLDING.write_text(HEADING + "".join(lines), "utf-8")
