"""Draws words as a map or a tree. It needs the `plot` extra, so nothing else in core imports it."""

import io
import logging
import math
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from firth.errors import InputError, LimitError, option, printable, quoted
from firth.io.atomic import OutputKind, check_output, replacing
from firth.model import Model
from firth.numerics.arrays import Array
from firth.numerics.pca import principal_components
from firth.queries.answers import Input
from firth.queries.parameters import as_word
from firth.queries.terms import QueryTerms

log = logging.getLogger(__name__)
PICTURE = OutputKind.starting_with("an earlier plot", rb"(\x89PNG|<\?xml).{0,1000}Matplotlib")
MOST_WORDS = 1000
LONGEST_LABEL = 40
COLOURS = ("#0b6e75", "#b4441c", "#5b4bb7", "#3f7a1f", "#a3306f", "#8a6500", "#1f5fb0", "#55595e")
RULES = "#c9c7c0"
SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
REACHES = (6, 20, 35, 55, 80)  # pixels from a dot to its label
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,  # "$x$" is a word
    "svg.fonttype": "none",  # text stays text, which the viewer draws in any script
    "svg.hashsalt": "firth",  # the same words give the same file
    "axes.edgecolor": RULES,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def plot(
    model: Model,
    words: Sequence[str],
    output: str | os.PathLike[str],
    *,
    neighbors: int = 0,
    method: Literal["pca", "tsne", "dendrogram"] = "pca",
) -> list[Input]:
    """Draw `words`, each with its `neighbors` nearest in its own colour. Returns how the words were read."""
    output = Path(output)
    if method not in ("pca", "tsne", "dendrogram") or neighbors < 0:
        raise InputError("method must be pca, tsne or dendrogram, and neighbors zero or more.")
    if (kind := output.suffix.lower()[1:]) not in ("png", "svg"):
        raise InputError(f"{output} does not end in .png or .svg. Name one of those.")
    check_output(output, PICTURE)
    words = [words] if isinstance(words, str) else list(dict.fromkeys(map(as_word, words)))
    if (count := len(words) * (1 + neighbors)) > MOST_WORDS:
        raise LimitError(f"That is {count:,} words, and a picture holds {MOST_WORDS:,} at most. Give fewer.")
    groups = {word: place if neighbors else 0 for place, word in enumerate(words)}
    for word in words if neighbors else ():
        for near, _ in model.neighbors(word, neighbors):
            groups.setdefault(near, groups[word])
    if len(groups) < (least := 4 if method == "tsne" else 2):
        raise InputError(
            f"{method} needs {least} different words or more. Give more, or add {option('neighbors', 10)}."
        )
    asked = QueryTerms(model.space, None)
    units, labels = asked.units(groups), [_label(word) for word in groups]
    styles = [
        {
            "color": COLOURS[group % len(COLOURS)],
            "weight": "bold" if neighbors and word in words else "normal",
        }
        for word, group in groups.items()
    ]
    fonts = _fonts("".join(labels)) if kind == "png" else ["sans-serif"]
    with matplotlib.rc_context(STYLE | {"font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        if method == "dendrogram":
            figure = _tree(units, labels, styles)
        else:
            figure = _map(*(_pca(units) if method == "pca" else _tsne(units)), labels, styles)
        picture = io.BytesIO()
        figure.savefig(picture, format=kind, bbox_inches="tight", pad_inches=0.25, metadata={"Date": None})
    with replacing(output, PICTURE) as draft:
        draft.write_bytes(picture.getvalue())
    return asked.inputs


def _pca(units: Array) -> tuple[Array, list[str]]:
    points, shares = principal_components(units, 2)
    return points, [f"Component {n}: {share:.0%} of the variance" for n, share in enumerate(shares, 1)]


def _tsne(units: Array) -> tuple[Array, list[str]]:
    from sklearn.manifold import TSNE

    start = principal_components(units, 2)[0] * 1e-4
    tsne = TSNE(perplexity=min(30, (len(units) - 1) / 3), metric="cosine", init=start, random_state=0)
    log.info("Placing %d words by t-SNE", len(units))
    with threadpool_limits(1):  # at this size more threads only wait for one another
        points = tsne.fit_transform(units)
    return points, ["t-SNE: near means alike; the gaps between groups mean little", ""]


def _axes(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), dpi=150)
    FigureCanvasAgg(figure)
    return figure, figure.add_subplot()


def _map(points: Array, titles: list[str], labels: list[str], styles: Sequence[Mapping[str, str]]) -> Figure:
    width = max(8, 0.9 * math.sqrt(len(labels)))
    figure, axes = _axes(width, 0.75 * width)
    axes.scatter(points[:, 0], points[:, 1], s=14, c=[style["color"] for style in styles], linewidths=0)
    axes.set(xlabel=titles[0], ylabel=titles[1], xticks=[], yticks=[])
    axes.margins(0.16)
    axes.set_aspect("equal", adjustable="datalim")
    axes.apply_aspect()
    dots = axes.transData.transform(points)
    taken = np.hstack([dots - 4, dots + 4])  # boxes in pixels, as left, bottom, right, top
    axes.set_autoscale_on(False)
    to_data = axes.transData.inverted().transform
    sides = np.tile(SIDES, (len(REACHES), 1))
    reaches = np.repeat(REACHES, len(SIDES))
    for dot, point, label, style in zip(dots, points, labels, styles, strict=True):
        # Each label takes the nearest place around its dot at which it covers nothing, or else the least.
        text = axes.text(point[0], point[1], label, dict(style), ha="center", va="center")
        half = np.array(text.get_window_extent().size) / 2 + 1
        ends = dot + sides * (reaches / np.linalg.norm(sides, axis=1))[:, None]
        centres = ends + sides * half
        boxes = np.hstack([centres - half, centres + half])[:, None]
        overlaps = np.minimum(boxes[..., 2:], taken[:, 2:]) - np.maximum(boxes[..., :2], taken[:, :2])
        best = (overlaps.clip(0).prod(axis=2).sum(axis=1) + reaches / 10).argmin()
        text.set_position(tuple(to_data(centres[best])))
        if best >= len(SIDES):
            axes.plot(*to_data([dot, ends[best]]).T, color=RULES, linewidth=0.5, zorder=0)
        taken = np.vstack([taken, boxes[best]])
    return figure


def _tree(units: Array, labels: list[str], styles: Sequence[Mapping[str, str]]) -> Figure:
    from scipy.cluster import hierarchy

    figure, axes = _axes(7, max(1.5, 0.22 * len(labels)))
    merges = hierarchy.linkage(units, "average", "cosine")
    drawn = hierarchy.dendrogram(
        merges,
        ax=axes,
        labels=labels,
        orientation="right",
        leaf_font_size=9,
        link_color_func=lambda _: COLOURS[-1],
    )
    for text, leaf in zip(axes.get_yticklabels(), drawn["leaves"], strict=True):
        text.set(**styles[leaf])
    axes.collections[0].set_linewidth(1)
    axes.set_xlabel("1 − cosine, as the mean between two groups")
    axes.spines["left"].set_visible(False)
    return figure


def _label(word: str) -> str:
    return printable(word if len(word) <= LONGEST_LABEL else f"{word[: LONGEST_LABEL - 1]}…")


def _fonts(text: str) -> list[str]:
    """Installed fonts that between them have the text's characters."""
    lacking, names = set(map(ord, text)), []
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name != "DejaVu Sans"):
        if lacking and font.style == "normal" and not font.name.startswith("Last Resort"):
            found = lacking.intersection(font_manager.get_font(font.fname).get_charmap())
            names += [font.name] if found else []
            lacking -= found
    if lacking:
        characters = quoted(" ".join(map(chr, sorted(lacking))))
        log.warning("No installed font has %s, so the picture shows boxes. Write an SVG instead.", characters)
    return names or ["sans-serif"]
