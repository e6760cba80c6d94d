// A view is a form, the route that it asks, and a way to show the answer. The first that suits a model opens it.
// Its first example fills the form until the user types, and all are offered as links.

import {
  aside, chips, definitions, documents, estimates, mapCard, percent, placed, ranking, relationsCard, sensesCard, weighted, wordLink,
} from "./answers.js";
import { card, html } from "./elements.js";
import { ENGLISH } from "./examples.js";
import { overview } from "./overview.js";

const words = (results) => results.map(({ word }) => word);
const story = (...parts) => html("p", { class: "story" }, ...parts);
const ofWords = ({ kind }) => kind === "words";
const ofKeys = ({ kind }) => kind === "words" || kind === "items";
const eachAs = (field, values) => Object.fromEntries(values.map((value) => [value, { [field]: value }]));
const englishOr = (view, own) => (model) => (model.english ? ENGLISH[view] : own(model.examples));

const SOURCES = {
  exact: "It is in the model, so nothing was estimated.",
  normalized: "The model has it in another letter case or form.",
  spelling: "It looks like a misspelling, so its vector comes from the words that are spelled most like it.",
  subword: "Its vector is put together from related words and from its own letters.",
  phrase: "It is several words, so its vector comes from theirs.",
};

export const VIEWS = {
  classify: {
    title: "Label",
    suits: ({ kind }) => kind === "classifier",
    fields: [{ name: "text", label: "A text to label", prose: true }],
    examples: ({ example_texts: texts }) => eachAs("text", texts),
    show({ label, probabilities }) {
      const likeliest = Object.entries(probabilities).sort(([, a], [, b]) => b - a).slice(0, 10);
      const verdict = label == null ? story("None. The text is not like the examples of any label.") : html("p", { class: "verdict", dir: "auto" }, label);
      return [card("Label", "", verdict), card("Likeliest labels", "probability", weighted(likeliest.map(([word, weight]) => ({ word, weight }))))];
    },
  },

  search: {
    title: "Search",
    suits: ({ sections }) => "documents" in sections,
    fields: [{ name: "text", label: "Documents about", prose: true }],
    examples: ({ example_texts: texts, examples }) => eachAs("text", texts.length ? texts : examples),
    show: ({ results, metric }) => [card("Documents", metric, documents(results))],
  },

  recommend: {
    title: "Recommend",
    suits: ({ sections }) => "companions" in sections,
    fields: [{ name: "items", label: "A basket of items", many: true }],
    // A comma at the end keeps an id with spaces in one piece.
    examples: ({ examples }) => Object.fromEntries(examples.map((item) => [item, { items: /\s/.test(item) ? `${item},` : item }])),
    show: ({ results, skipped, fallback }) => [
      skipped.length > 0 && html("p", { class: "notice" }, "Not in the model, and skipped: ", html("bdi", {}, skipped.join(", "))),
      card(fallback ? "Popular items" : "Likely to come next", fallback ? "the basket told nothing" : "score", ranking(results)),
    ],
  },

  neighbors: {
    title: "Neighbours",
    suits: ofKeys,
    fields: [
      { name: "word", label: "Words nearest to" },
      { name: "context", label: "in this sentence (optional)", prose: true, optional: true, suits: ofWords },
    ],
    examples: englishOr("neighbors", (own) => eachAs("word", own)),
    request: (typed) => ["neighbors", { ...typed, k: 15 }],
    async show({ inputs, results }, ask, { word, context }, model) {
      const known = ["exact", "normalized"].includes(inputs[0].source) && "lexicon" in model.sections;
      const beside = await Promise.all([
        mapCard(ask, [word], words(results), results.map((_, place) => [0, place + 1])),
        ofWords(model) && aside("Senses", ask("senses", { word, context, k: 7 }).then((found) => sensesCard(found, context))),
        known && aside("In the lexicon", ask("relations", { word }).then(relationsCard)),
      ]);
      return [estimates(inputs), card("Nearest words", "cosine", ranking(results)), ...beside];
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
    examples: englishOr("analogy", ([a, b, c]) => ({ own: { a, b, c } })),
    request: (typed) => ["analogy", { ...typed, k: 12 }],
    async show({ inputs, results }, ask) {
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
    examples: englishOr("resolve", (own) => eachAs("word", own.map((word) => word.replace(/^(..)(.)/u, "$1$2$2")))),
    async show({ inputs: [{ word, source, confidence }], evidence, suggestions }, ask) {
      const estimated = !["exact", "normalized"].includes(source);
      return [
        card(
          "How it was understood",
          estimated ? `${source}, with a confidence of ${percent(confidence)}` : source,
          story(SOURCES[source] ?? "Its vector is estimated from this evidence."),
          weighted(evidence),
          suggestions.length > 0 && html("p", { class: "story spelled" }, "Spelled like it", chips(suggestions.map(wordLink))),
        ),
        await aside("Nearest words", ask("neighbors", { word }).then(({ results }) => card("Nearest words", "cosine", ranking(results)))),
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
    examples: englishOr("texts", (own) => ({ own: { text: own.slice(0, 2).join(" "), other: own.slice(1, 3).join(" ") } })),
    request: ({ text, other }) => ["text/similarity", { a: text, b: other }],
    async show({ inputs, score, unknown_tokens: unknown }, ask, { text }) {
      const chip = ({ term, weight }) => html("bdi", {}, `${term} ${weight.toFixed(2)}`);
      const expanded = ({ groups }) =>
        card("The first text, expanded", "terms and weights for a search engine", definitions(groups.map(({ token, terms }) => [token, terms.map(chip)])));
      return [
        estimates(inputs),
        card(
          "Similarity",
          "1 for the same words, about 0 for unrelated ones",
          html("p", { class: "verdict" }, score.toFixed(3)),
          unknown.length > 0 && story("Not in the model: ", html("bdi", {}, unknown.join(", "))),
        ),
        await aside("The first text, expanded", ask("expand", { text }).then(expanded)),
      ];
    },
  },

  axis: {
    title: "Axis",
    suits: ofWords,
    fields: [
      { name: "negative", label: "From these words", many: true },
      { name: "positive", label: "to these", many: true },
      { name: "words", label: "Words to place", many: true, wide: true },
    ],
    examples: englishOr("axis", (own) => ({ own: { negative: own[0], positive: own[1], words: own.join(", ") } })),
    show({ inputs, results }, _ask, { negative, positive }) {
      const ends = [`← ${negative[0]}`, "median", `${positive[0]} →`].map((text) => html("span", {}, text));
      const order = results.toSorted((a, b) => b.percentile - a.percentile);
      return [estimates(inputs), card("On the axis", "percentile of the vocabulary", html("p", { class: "ends" }, ends), placed(order))];
    },
  },

  overview: {
    title: "Map",
    suits: ofKeys,
    fields: [{ name: "word", label: "Find on the map", optional: true }],
    examples: () => ({}),
    request: () => ["overview", {}],
    async show({ points }, ask, { word }) {
      const mapped = new Set(words(points));
      const { inputs = [], results = [] } = word ? await ask("neighbors", { word, k: 300 }) : {};
      const read = inputs.flatMap((input) => (input.source === "normalized" ? input.based_on : [input.word]));
      const found = [...read, ...words(results)].filter((other) => mapped.has(other)).slice(0, 8);
      const absent = word && !mapped.has(read[0]) && (found.length ? "Its nearest words are marked." : "Nor are its nearest words.");
      return [
        estimates(inputs),
        absent && html("p", { class: "notice" }, html("q", { dir: "auto" }, word), ` is too rare for the map. ${absent}`),
        card(`The ${points.length.toLocaleString("en")} most frequent`, "drag to pan, and scroll or pinch to zoom", overview(points, found)),
      ];
    },
  },
};
