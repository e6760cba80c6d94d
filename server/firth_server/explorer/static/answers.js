// The pieces that answers are made of.

import { card, html } from "./elements.js";
import { map } from "./map.js";
import { address, neighborsOf } from "./state.js";

export const percent = (share) => `${Math.round(100 * share)}%`;
export const wordLink = (word) => html("a", { href: neighborsOf(word), dir: "auto", title: word }, word);
export const chips = (links) => html("span", { class: "chips" }, links);

const row = (label, kind, share, figure, word) =>
  html(
    "li",
    { "data-word": word },
    label,
    html("span", { class: kind, share: Math.max(0, share) }),
    html("span", { class: "figure" }, figure),
  );

export function ranking(results) {
  if (!results.length) return html("p", { class: "empty" }, "The model has no other words.");
  const rows = results.map(({ word, score }) => row(wordLink(word), "bar", score, score.toFixed(3), word));
  return html("ol", { class: "rows ranking" }, rows);
}

export const weighted = (evidence) =>
  html(
    "ol",
    { class: "rows evidence" },
    evidence.map(({ word, weight }) => row(html("bdi", {}, word), "bar", weight, percent(weight))),
  );

export const placed = (results) =>
  html(
    "ol",
    { class: "rows axis" },
    results.map(({ word, percentile }) => row(wordLink(word), "track", percentile / 100, percentile.toFixed(1))),
  );

export async function mapCard(ask, asked, others, lines, arrows = false) {
  if (asked.length + others.length < 2) return null;
  const { points, explained_variance: shares } = await ask("project", { words: [...asked, ...others] });
  const note = `PCA: shows ${percent(shares[0] + shares[1])} of these words’ variance`;
  return card("Map", note, map(points, asked.length, lines, arrows));
}

export function relationsCard({ antonyms, hypernyms, synonyms }) {
  const groups = Object.entries({ Opposite: antonyms, Broader: hypernyms, Same: synonyms })
    .filter(([, words]) => words.length)
    .map(([name, words]) => [html("dt", {}, name), html("dd", {}, chips(words.slice(0, 12).map(wordLink)))]);
  return groups.length ? card("In the lexicon", "what cosine cannot tell apart", html("dl", {}, ...groups)) : null;
}

// An estimate must never pass for a stored word.
export const estimates = (inputs) =>
  inputs
    .filter(({ source }) => source !== "exact")
    .map(({ word, source, based_on: evidence }) =>
      html(
        "p",
        { class: "notice" },
        html("q", { dir: "auto" }, word),
        source === "normalized" ? " was read as " : " is not in the model. It was estimated from ",
        html("b", {}, evidence.slice(0, 4).join(", ") || source),
        ". ",
        html("a", { href: address("resolve", { word }) }, "See how"),
      ),
    );
