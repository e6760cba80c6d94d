"""Markdown and HTML as their text, and an article as passages that a reader could be shown.

Markdown is rendered to HTML, so one function decides what is text and where a paragraph ends.
"""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

LONGEST_PASSAGE = 2000  # Characters. A search returns a document of this length whole.
LONGEST_HEADING = 150  # characters
SHORTEST_PASSAGE = 200  # Bytes of UTF-8, about two sentences in any script. Less is joined to what follows.

# Unicode keeps these noncharacters for a program's own use. They mark what white space in HTML cannot.
PARAGRAPH, LINE, SPACE, HEADING = "\ufdd0\ufdd1\ufdd2\ufdd3"
NOT_CONTENT = (
    "script, style, template, noscript, svg, nav, body > footer, [hidden], [role=navigation], a.headerlink"
)
HEADINGS = {"h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6, "dt": 7, "summary": 7}
SEPARATORS = {
    PARAGRAPH: "p div section article aside header footer blockquote ul ol dd table figure form address hr",
    LINE: "br li tr caption option",
    " ": "td th img button label",
}
SEPARATOR_OF = {tag: mark for mark, tags in SEPARATORS.items() for tag in tags.split()}
HTML_TAG = re.compile(
    r"</(p|div|span|a|b|i|u|em|strong|font|li|ul|ol|t[dhr]|h[1-6]|su[bp]|body)>|<(p|li|br\s?/?)>|<img\s", re.I
)
ANCHOR = re.compile(r"\{#([^{}]+)\}$")  # Markdown's extensions name a heading in this way.
ADDRESS = re.compile(r"<(?=[\w.+-]+@|https?://)")  # HTML would take <ann@example.com> for a tag.
ENTITY = re.compile(r"&#?[a-zA-Z0-9]{2,10};")
FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n((?=[\w-]+ *[:=]).*?\n)\1[ \t]*\n", re.DOTALL)
TITLE = re.compile(r"""^title *[:=] *["']?(.*?)["']? *$""", re.MULTILINE)
# Where to cut a long paragraph, the best place first: at a line, a sentence, a word, or anywhere.
CUTS = [re.compile(f".*{end}", re.DOTALL) for end in (r"\n", r"(?:[.!?]\s|[。！？])", r"\s", ".")]


class Block(NamedTuple):
    text: str
    level: int = 0  # A heading's depth, or 0 for a paragraph. A list or a table is one paragraph.
    anchor: str = ""  # A heading's own id, where the page gives one.


def html_blocks(page: str) -> list[Block]:
    """A page's headings and paragraphs, without its scripts and navigation."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(re.sub(f"[{PARAGRAPH}-{HEADING}]", "", page))
    for node in reversed(tree.css(NOT_CONTENT)):  # Children go first, since removing a node frees them.
        node.decompose()
    if (root := tree.css_first("main, [role=main]") or tree.body) is None:
        return []
    for node in root.css("pre"):
        node.replace_with(PARAGRAPH + node.text().strip("\n").translate({10: LINE, 32: SPACE}) + PARAGRAPH)
    for node in root.css("li > p, td > p, li > ul, li > ol"):  # A list or a table stays one paragraph.
        node.insert_before(LINE)
        node.unwrap()
    for node in root.css(", ".join([*HEADINGS, *SEPARATOR_OF])):
        level, mark = HEADINGS.get(node.tag or ""), SEPARATOR_OF.get(node.tag or "", PARAGRAPH)
        node.insert_before(f"{mark}{HEADING}{level}" if level else mark)
        node.insert_after(f" {{#{node.id}}}{mark}" if level and node.id else mark)
    blocks = []
    if (title := tree.css_first("title")) and not root.css_first("h1"):
        blocks.append(Block(" ".join(title.text().split()), 1))
    for part in root.text().split(PARAGRAPH):
        level, part = (int(part[1]), part[2:]) if part.startswith(HEADING) else (0, part)
        lines = (" ".join(line.split()).replace(SPACE, " ") for line in part.split(LINE))
        text = (" " if level else "\n").join(filter(None, lines))
        named = ANCHOR.search(text) if level else None
        blocks.append(Block(text[: named.start()].rstrip(), level, named[1]) if named else Block(text, level))
    return [block for block in blocks if block.text]


def markdown_blocks(text: str) -> list[Block]:
    """Of the front matter that site generators read, only the title is kept."""
    from markdown_it import MarkdownIt

    title = ""
    if matter := FRONT_MATTER.match(text):
        text, title = text[matter.end() :], "".join(TITLE.findall(matter[2])[:1])
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    return html_blocks(f"<title>{html.escape(title)}</title>{rendered}")


def plain_blocks(text: str) -> list[Block]:
    """Empty lines end paragraphs. A table's cell may hold HTML, as shops and help desks export it."""
    if "<" in text and HTML_TAG.search(text):
        return html_blocks(ADDRESS.sub("&lt;", text))
    # Only whole entities are read, since `html.unescape` alone would change a link's `&copy=1`.
    text = ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return [Block(part.strip()) for part in re.split(r"\n[ \t\r]*\n", text) if part.strip()]


READERS: dict[str, Callable[[str], list[Block]]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), markdown_blocks),
    **dict.fromkeys((".html", ".htm", ".xhtml"), html_blocks),
}


def joined(blocks: Iterable[Block]) -> str:
    return "\n\n".join(block.text for block in blocks)


def cell_text(cell: str) -> str:
    """A table's cell without its HTML. Any other text stays as it is."""
    marked_up = ("<" in cell and HTML_TAG.search(cell)) or ("&" in cell and ENTITY.search(cell))
    return joined(plain_blocks(cell)) if marked_up else cell


def row_text(cells: list[str]) -> str:
    return cell_text(cells[0]) if len(cells) == 1 else "\n".join(map(cell_text, filter(None, cells)))


def passages(name: str, blocks: list[Block]) -> Iterator[tuple[str, str]]:
    """Each passage's id, `NAME#heading` and then `NAME#heading:2`, and its text under its headings."""
    counts: Counter[str] = Counter()
    for headings, paragraphs in _sections(blocks):
        last = headings[-1] if headings else Block("")
        anchor = last.anchor or re.sub(r"[^\w\- ]", "", last.text.lower()).replace(" ", "-")
        key, trail = f"{name}#{anchor}" if anchor else name, " > ".join(heading.text for heading in headings)
        for body in list(_grouped(paragraphs, LONGEST_PASSAGE - len(trail) - 1)) or [""]:
            counts[key] += 1
            yield key if counts[key] == 1 else f"{key}:{counts[key]}", f"{trail}\n{body}".strip()


def _sections(blocks: list[Block]) -> Iterator[tuple[list[Block], list[str]]]:
    """The paragraphs between headings. A heading with none is given too, unless a deeper one carries it."""
    above: list[Block] = []
    paragraphs: list[str] = []
    for block in [*blocks, Block("", 1)]:
        if not block.level or len(block.text) > LONGEST_HEADING:
            paragraphs.append(block.text)
            continue
        if paragraphs or (above and above[-1].level >= block.level):
            yield above, paragraphs
        above, paragraphs = [*(heading for heading in above if heading.level < block.level), block], []


def _grouped(paragraphs: list[str], room: int) -> Iterator[str]:
    """A paragraph stands alone, unless it is short or introduces the next with a colon."""
    body = ""
    for piece in (piece for paragraph in paragraphs for piece in _cut(paragraph, room)):
        whole = len(body.encode()) >= SHORTEST_PASSAGE and not body.endswith((":", "："))
        if body and (whole or len(body) + 2 + len(piece) > room):
            yield body
            body = ""
        body = f"{body}\n\n{piece}" if body else piece
    if body:
        yield body


def _cut(paragraph: str, room: int) -> Iterator[str]:
    start = 0
    while len(paragraph) - start > room:
        end = next(
            found.end() for cut in CUTS if (found := cut.match(paragraph, start + room // 2, start + room))
        )
        yield paragraph[start:end].strip()
        start = end
    yield paragraph[start:].strip()
