// The pieces that answers are made of.

import { card, html } from "./elements.js";
import { map } from "./map.js";
import { address, neighborsOf, parse } from "./state.js";

const MOST_TOLD = 2;

export const percent = (share) => `${Math.round(100 * share)}%`;
export const chips = (links) => html("span", { class: "chips" }, links);
export const notice = (...parts) => html("p", { class: "notice" }, ...parts);
export const story = (...parts) => html("p", { class: "story" }, ...parts);
export const quote = (text) => html("q", { dir: "auto" }, text);
// A long label, such as card_not_working, may break between its parts.
export const breakable = (label) => label.split(/(?<=[_/.:#])/).flatMap((part, place) => [place > 0 && html("wbr"), part]);
export const link = (href, label) => html("a", { href, dir: "auto" }, breakable(label));
export const wordLink = (word) => link(neighborsOf(word), word);

const escaped = (text) => text.replaceAll(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// Each entry is a word, its label, the share of its bar that is filled, and its figure.
function rows(kind, entries) {
  const bar = (share) => html("span", { class: kind === "axis" ? "track" : "bar", share: Math.max(0, share) });
  const row = ([word, label, share, figure]) => html("li", { "data-word": word }, label, bar(share), html("span", { class: "figure" }, figure));
  return html("ol", { class: `rows ${kind}` }, entries.map(row));
}

// A bar is full at the score `full`.
export function ranking(results, label = wordLink, full = 1) {
  if (!results.length) return html("p", { class: "empty" }, "The model has nothing else.");
  const figure = (score) => (full < 0.01 ? score.toExponential(1) : score.toFixed(3));
  return rows("ranking", results.map(({ word, score }) => [word, label(word), score / full, figure(score)]));
}

export const weighted = (evidence, label) => rows("evidence", evidence.map(({ word, weight }) => [word, label(word), weight, percent(weight)]));
export const placed = (results) =>
  rows("axis", results.map(({ word, percentile }) => [word, wordLink(word), percentile / 100, percentile.toFixed(1)]));

// A card beside the main answer. If it fails, the main answer is still shown.
export const aside = (title, making) =>
  making.catch((problem) => card(title, "", story(`This could not be loaded. ${problem.message}`)));

export function mapCard(ask, asked, others, lines, arrows = false) {
  if (asked.length + others.length < 2) return null;
  const draw = ({ points, explained_variance: shares }) =>
    card("Map", `PCA: shows ${percent(shares[0] + shares[1])} of their variance`, map(points, asked.length, lines, arrows));
  return aside("Map", ask("project", { words: [...asked, ...others] }).then(draw));
}

// Each group is a name and the elements that go with it.
export const definitions = (groups) =>
  html("dl", {}, ...groups.map(([name, items]) => [html("dt", { dir: "auto" }, name), html("dd", {}, chips(items))]));

// A sense's own words, given as the context, choose that sense. Choosing it again goes back to the whole word.
export function sensesCard({ senses }, word, context) {
  const items = senses.toSorted((a, b) => b.share - a.share).map((sense) => {
    const chosen = Boolean(context) && sense === senses[0];
    const href = neighborsOf(word, chosen ? "" : sense.words.join(" "));
    const figure = html("span", { class: "figure" }, percent(sense.probability ?? sense.share));
    return html("li", {}, html("a", { href, "aria-current": chosen }, `As in ${sense.words[0]}`), figure, chips(sense.words.map(wordLink)));
  });
  const note = context ? "how likely in this sentence" : "share of the word’s vector";
  return senses.length > 1 && card("Senses", `choose one for its neighbours · ${note}`, html("ul", { class: "senses" }, items));
}

// A term is marked where no letter adjoins it, and anywhere in a script that has no spaces.
function marked(text, terms) {
  const letter = "[\\p{L}--[\\p{sc=Han}\\p{sc=Hira}\\p{sc=Kana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}]]";
  const any = terms.toSorted((a, b) => b.length - a.length).map(escaped).join("|");
  const parts = terms.length ? text.split(new RegExp(`(?<!${letter})(${any})(?!${letter})`, "iv")) : [text];
  return parts.map((part, place) => (place % 2 ? html("mark", {}, part) : part));
}

// The keyboard's focus goes to the document at `firstNew`, after the link for more.
export function documents(results, terms, firstNew) {
  if (!results.length) return html("p", { class: "empty" }, "No document matches.");
  const entry = ({ id, score, text }, place) =>
    html(
      "li",
      { tabindex: place === firstNew && -1 },
      text && link(address("search", { text, like: id }), "More like this"),
      html("p", { class: "figure" }, html("bdi", {}, breakable(id)), ` · ${score.toFixed(3)}`),
      html("p", { dir: "auto" }, marked(text, terms)),
    );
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
  const quotes = (some) => some.flatMap(({ word }, place) => [place > 0 && ", ", quote(word)]);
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
  return told.length > 0 && notice(told);
}

// A refusal's message. Each word that it suggests is a link to the same question, with that word for the unknown one.
export function explained({ message, word, suggestions }, values) {
  const unknown = word && new RegExp(`(?<![\\p{L}\\p{N}])${escaped(word)}(?![\\p{L}\\p{N}])`, "giu");
  const corrected = (meant) => Object.fromEntries(Object.entries(values).map(([name, text]) => [name, text.replace(unknown, () => meant)]));
  if (!suggestions.length || !Object.values(values).some((text) => text.match(unknown))) return [message];
  const links = suggestions.map((meant) => link(address(parse().view, corrected(meant)), meant));
  return [`${message.replace(/ Did you mean .*\?/s, "")} Did you mean `, chips(links)];
}
