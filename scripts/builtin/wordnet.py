"""WordNet's senses with their definitions and examples, which firth's own reader has no use for."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

PARTS_OF_SPEECH = ("noun", "verb", "adj", "adv")


class Sense(NamedTuple):
    words: list[str]
    definition: str
    examples: list[str]
    antonyms: list[str]
    part: str
    uses: int  # of this word in this sense, in the texts that WordNet's authors tagged


def read_senses(folder: Path) -> dict[str, list[Sense]]:
    """Each word's senses, the most used first."""
    senses, uses = defaultdict(list), {}
    for line in _entries(folder / "cntlist.rev"):
        key, number, count = line.split()
        word, _, kind = key.partition("%")
        uses[word, (*PARTS_OF_SPEECH, "adj")[int(kind[0]) - 1], int(number)] = int(count)
    for part in PARTS_OF_SPEECH:
        synsets, opposed = {}, {}
        for line in _entries(folder / f"data.{part}"):
            head, _, gloss = line.partition("|")
            fields = head.split()
            words = [word.partition("(")[0].lower() for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
            examples = [example.strip() for example in re.findall(r'"([^"]+)"', gloss)]
            definition = re.split(r'[;"]', gloss)[0].strip(" :,")
            synsets[fields[0]] = Sense(words, definition, examples, [], part, 0)
            opposed[fields[0]] = re.findall(r" ! (\d{8}) ", head)
        for offset, others in opposed.items():
            synsets[offset].antonyms.extend(synsets[other].words[0] for other in dict.fromkeys(others))
        for line in _entries(folder / f"index.{part}"):
            fields = line.split()
            for number, offset in enumerate(fields[-int(fields[2]) :], 1):
                senses[fields[0]].append(
                    synsets[offset]._replace(uses=uses.get((fields[0], part, number), 0))
                )
    return {word: sorted(found, key=lambda sense: -sense.uses) for word, found in senses.items()}


def _entries(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8").splitlines() if not line.startswith(" ")]
