// The pieces that answers are made of.

import { card, html } from "./elements.js";
import { map } from "./map.js";
import { address, neighborsOf } from "./state.js";

const MOST_TOLD = 2;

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

// A card beside the main answer. If it fails, the main answer is still shown.
export const aside = (title, making) =>
  making.catch((problem) => card(title, "", html("p", { class: "story" }, `This could not be loaded. ${problem.message}`)));

export function mapCard(ask, asked, others, lines, arrows = false) {
  if (asked.length + others.length < 2) return null;
  const draw = ({ points, explained_variance: shares }) =>
    card("Map", `PCA: shows ${percent(shares[0] + shares[1])} of their variance`, map(points, asked.length, lines, arrows));
  return aside("Map", ask("project", { words: [...asked, ...others] }).then(draw));
}

// Each group is a name and the elements that go with it.
export const definitions = (groups) =>
  html("dl", {}, ...groups.map(([name, items]) => [html("dt", { dir: "auto" }, name), html("dd", {}, chips(items))]));

export function sensesCard({ senses }, context) {
  const groups = senses.map(({ words, share, probability }) => [percent(probability ?? share), words.map(wordLink)]);
  return senses.length > 1 && card("Senses", context ? "how likely in this sentence" : "share of the word’s vector", definitions(groups));
}

export function documents(results) {
  if (!results.length) return html("p", { class: "empty" }, "No document matches.");
  const entry = ({ id, score, text }) =>
    html("li", {}, html("p", { class: "figure" }, html("bdi", {}, id), ` · ${score.toFixed(3)}`), html("p", { dir: "auto" }, text));
  return html("ol", { class: "documents" }, results.map(entry));
}

export function relationsCard({ antonyms, hypernyms, synonyms }) {
  const groups = Object.entries({ Opposite: antonyms, Broader: hypernyms, Same: synonyms })
    .filter(([, words]) => words.length)
    .map(([name, words]) => [name, words.slice(0, 12).map(wordLink)]);
  return groups.length ? card("In the lexicon", "what cosine cannot tell apart", definitions(groups)) : null;
}

// An estimate must never pass for a stored word. However many there are, they share one note.
export function estimates(inputs) {
  const quotes = (some) => some.flatMap(({ word }, place) => [place > 0 && ", ", html("q", { dir: "auto" }, word)]);
  const normalized = inputs.filter(({ source }) => source === "normalized");
  const estimated = inputs.filter(({ source }) => !["exact", "normalized"].includes(source));
  const told = estimated.slice(0, MOST_TOLD).flatMap((input) => [
    ...quotes([input]),
    " is not in the model. It was estimated from ",
    html("b", {}, input.based_on.slice(0, 4).join(", ") || "its letters"),
    input.confidence == null ? ". " : `, with a confidence of ${percent(input.confidence)}. `,
    html("a", { href: address("resolve", { word: input.word }) }, "See how"),
    " ",
  ]);
  if (estimated.length > MOST_TOLD) told.push("Also estimated: ", ...quotes(estimated.slice(MOST_TOLD)), ". ");
  if (normalized.length === 1) told.push(...quotes(normalized), " was read as ", html("b", {}, normalized[0].based_on[0]), ".");
  if (normalized.length > 1) told.push(`${normalized.length} words were read in the model’s own letter case or form.`);
  return told.length > 0 && html("p", { class: "notice" }, told);
}
