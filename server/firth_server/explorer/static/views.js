// A view is a form, the route that it asks, and a way to show the answer. The first that suits a model opens it.

import {
  aside, breakable, chips, definitions, documents, estimates, explained, link, mapCard, notice, percent, placed, quote, ranking,
  relationsCard, sensesCard, story, weighted, wordLink,
} from "./answers.js";
import { card, html } from "./elements.js";
import { parameters } from "./form.js";
import { overview } from "./overview.js";
import { address, joined, neighborsOf } from "./state.js";

const PAGE = 10; // documents
const MOST_DOCUMENTS = 990;

const words = (results) => results.map(({ word }) => word);
const ofWords = ({ kind }) => kind === "words";
const ofKeys = ({ kind }) => kind === "words" || kind === "items";
const noun = (model) => (ofWords(model) ? "words" : "items");

const SOURCES = {
  exact: "It is in the model, so nothing was estimated.",
  normalized: "The model has it in another letter case or form.",
  spelling: "It looks like a misspelling, so its vector comes from the words that are spelled most like it.",
  subword: "Its vector is put together from related words and from its own letters.",
  phrase: "It is several words, so its vector comes from theirs.",
};

// The route and the parameters that answer a view's question.
export function requestOf(name, values, fields = VIEWS[name].fields) {
  const asked = parameters(fields, values);
  return VIEWS[name].request?.(asked, values) ?? [name, asked];
}

export const VIEWS = {
  classify: {
    title: "Label",
    suits: ({ kind }) => kind === "classifier",
    fields: [{ name: "text", label: "A text to label", prose: true, lines: true }],
    request: (asked) => ["classify", { ...asked, k: 10 }],
    show({ label, span, probabilities }) {
      const likeliest = Object.entries(probabilities).map(([word, weight]) => ({ word, weight })).sort((a, b) => b.weight - a.weight);
      const verdict = label && html("p", { class: "verdict", dir: "auto" }, breakable(label));
      const none = story("None. The text is not like the examples of any label.");
      return [
        card("Label", "", verdict ?? none, span && story("Judged by ", quote(span))),
        likeliest.length > 0 && card("Likeliest labels", "probability", weighted(likeliest, (name) => html("bdi", {}, breakable(name)))),
      ];
    },
  },

  search: {
    title: "Search",
    suits: ({ sections }) => "documents" in sections,
    fields: [{ name: "text", label: "Documents about", prose: true }],
    request: (asked, { k }) => ["search", { ...asked, k: Math.min(MOST_DOCUMENTS, Math.max(PAGE, parseInt(k) || 0)) }],
    // `like` is the id of the document that the text came from.
    show({ inputs, results, metric, terms = [] }, { text, k, like }) {
      const misspelled = like ? [] : inputs.filter(({ source }) => source === "spelling");
      const corrections = misspelled.flatMap(({ word, based_on: [meant] }) => [quote(word), " was read as ", html("b", {}, meant), ". "]);
      const more = html("a", { href: address("search", { text, like, k: k + PAGE }), class: "button" }, "More documents");
      // An LSA model names no terms, so the text's own longer words are marked.
      const matched = terms.length ? terms : (text.match(/[\p{L}\p{N}]{4,}/gu) ?? []);
      const others = results.filter(({ id }) => id !== like);
      const firstNew = k > PAGE && Math.min(others.length - 1, k - PAGE - (results.length - others.length));
      const listed = [documents(others, matched, firstNew), results.length === k && k < MOST_DOCUMENTS && more];
      return [corrections.length > 0 && notice(corrections), card(like ? `Documents like ${like}` : "Documents", metric, listed)];
    },
  },

  recommend: {
    title: "Recommend",
    suits: ({ kind }) => kind === "items",
    fields: [{ name: "items", label: "A basket of items, with commas", list: "ids" }],
    show({ results, skipped, fallback }, { items }) {
      const basket = (contents, label) => link(address("recommend", { items: joined(contents) }), label);
      const removable = items.map((item) => basket(items.filter((other) => other !== item), `${item} ×`));
      return [
        skipped.length > 0 && notice("Not in the model, and skipped: ", html("bdi", {}, skipped.join(", "))),
        card(
          fallback ? "Popular items" : "Likely to come next",
          fallback ? "the basket told nothing" : "choose one to add it to the basket",
          items.length > 1 && html("p", { class: "basket" }, "Basket ", chips(removable)),
          ranking(results, (item) => basket([...items, item], item), results[0]?.score),
        ),
      ];
    },
  },

  neighbors: {
    title: "Neighbours",
    suits: ofKeys,
    fields: [
      { name: "word", label: (model) => (ofWords(model) ? "Words nearest to" : "Items nearest to") },
      { name: "context", label: "in this sentence (optional)", prose: true, optional: true, suits: ofWords },
    ],
    request: (asked) => ["neighbors", { ...asked, k: 15, distinct: true }],
    async show({ inputs, results }, { word, context }, ask, model) {
      const known = ["exact", "normalized"].includes(inputs[0].source) && "lexicon" in model.sections;
      const beside = await Promise.all([
        mapCard(ask, [word], words(results), results.map((_, place) => [0, place + 1])),
        ofWords(model) && aside("Senses", ask("senses", { word, context, k: 7 }).then((found) => sensesCard(found, word, context))),
        known && aside("In the lexicon", ask("relations", { word }).then(relationsCard)),
      ]);
      return [estimates(inputs), card(`Nearest ${noun(model)}`, "cosine", ranking(results)), ...beside];
    },
  },

  analogy: {
    title: "Analogy",
    suits: ofWords,
    fields: [
      { name: "a", label: "This" },
      { name: "b", label: "is to this" },
      { name: "c", label: "as this is to…" },
    ],
    request: (asked) => ["analogy", { ...asked, k: 12, distinct: true }],
    async show({ inputs, results }, _, ask) {
      const [best, ...others] = words(results);
      return [
        estimates(inputs),
        card("Best answers", "cosine", ranking(results)),
        best && (await mapCard(ask, [...words(inputs), best], others.slice(0, 7), [[0, 1], [2, 3]], true)),
      ];
    },
  },

  resolve: {
    title: "Unknown word",
    suits: ofWords,
    fields: [{ name: "word", label: "A misspelled or unseen word" }],
    async show({ inputs: [{ word, source, confidence }], evidence, suggestions }, _, ask) {
      const estimated = !["exact", "normalized"].includes(source);
      const nearest = ({ results }) => card("Nearest words", "cosine", ranking(results));
      return [
        card(
          "How it was understood",
          estimated ? `${source}, with a confidence of ${percent(confidence)}` : source,
          story(SOURCES[source] ?? "Its vector is estimated from this evidence."),
          weighted(evidence, wordLink),
          suggestions.length > 0 && html("p", { class: "story spelled" }, "Spelled like it", chips(suggestions.map(wordLink))),
        ),
        await aside("Nearest words", ask("neighbors", { word, distinct: true }).then(nearest)),
      ];
    },
  },

  texts: {
    title: "Texts",
    suits: ofWords,
    fields: [
      { name: "text", label: "A text", prose: true },
      { name: "other", label: "Another, to compare it with", prose: true },
    ],
    request: ({ text, other }) => ["text/similarity", { a: text, b: other }],
    async show({ inputs, score, unknown_tokens: tokens }, { text }, ask) {
      const unknown = tokens.filter((token) => !words(inputs).includes(token));
      const chip = ({ term, weight }) => link(neighborsOf(term), `${term} ${weight.toFixed(2)}`);
      const listed = ({ groups }) => definitions(groups.map(({ token, terms }) => [token, terms.map(chip)]));
      const expansion = await aside("Expansion", ask("expand", { text }).then(listed));
      return [
        estimates(inputs),
        card(
          "Similarity",
          "1 for the same words, about 0 for unrelated ones",
          html("p", { class: "verdict score" }, score.toFixed(3)),
          html("span", { class: "bar", share: Math.max(0, score) }),
          story("This compares what the texts are about. Word order and “not” are ignored."),
          unknown.length > 0 && story("Not in the model: ", html("bdi", {}, unknown.join(", "))),
          html("details", {}, html("summary", {}, "The first text, expanded for a search engine"), expansion),
        ),
      ];
    },
  },

  axis: {
    title: "Axis",
    suits: ofWords,
    fields: [
      { name: "negative", label: "From these words", list: "words" },
      { name: "positive", label: "to these", list: "words" },
      { name: "words", label: "Words to place", list: "words", wide: true },
    ],
    show({ inputs, results }, { negative, positive }) {
      const ends = [`← ${negative[0]}`, "median", `${positive[0]} →`].map((text) => html("span", {}, text));
      const order = results.toSorted((a, b) => b.percentile - a.percentile);
      return [estimates(inputs), card("On the axis", "percentile of the vocabulary", html("p", { class: "ends" }, ends), placed(order))];
    },
  },

  overview: {
    title: "Map",
    suits: ofKeys,
    fields: [{ name: "word", label: "Find on the map", optional: true }],
    request: () => ["overview", {}],
    async show({ points }, { word, at, last }, ask, model) {
      const title = `The ${points.length.toLocaleString("en")} most frequent ${noun(model)}`;
      const hint = story("Drag to pan, and scroll or pinch to zoom.");
      const drawn = (shown, found) => card(title, "", overview(shown, found, { at, last }), hint);
      const answer = word && (await ask("neighbors", { word, k: 7, within: words(points) }).catch((problem) => problem));
      if (!answer?.inputs) return [answer && notice(explained(answer, { word })), drawn(points, [])];
      const [{ source, based_on: [meant] }] = answer.inputs;
      const [read, near] = [["normalized", "spelling"].includes(source) ? meant : word, words(answer.results)];
      const beside = !words(points).includes(read) && points.find((point) => point.word === near[0]);
      // The gap leaves room for both labels at the zoom that a search opens with.
      const added = beside ? [{ word: read, coordinates: [beside.coordinates[0], beside.coordinates[1] - 0.015] }] : [];
      return [
        estimates(answer.inputs),
        beside && notice(quote(read), " is not among these, so it is drawn beside the nearest that is."),
        drawn([...points, ...added], [read, ...near]),
      ];
    },
  },
};
