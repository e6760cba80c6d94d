from firth.space import Space
from firth.storage.layout import Section


def text_sections(space: Space, indexed: bool) -> dict[str, Section]:
    return {}
