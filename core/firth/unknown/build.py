from firth.space import Space
from firth.storage.layout import Section


def unknown_word_sections(space: Space, indexed: bool) -> dict[str, Section]:
    return {}
