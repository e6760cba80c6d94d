// A view is a form, the route that it asks, and a way to show the answer. A field's `value` is its example.

import { chips, estimates, mapCard, placed, ranking, relationsCard, weighted, wordLink } from "./answers.js";
import { card, html } from "./elements.js";

const words = (results) => results.map(({ word }) => word);

const SOURCES = {
  exact: "It is in the model, so nothing was estimated.",
  normalized: "The model has it in another letter case or form.",
  spelling: "It looks like a misspelling, so its vector comes from the words that are spelled most like it.",
  subword: "Its vector is put together from related words and from its own letters.",
  phrase: "It is several words, so its vector comes from theirs.",
};

const SCALES = {
  valence: {
    negative: "bad, sad, unpleasant, terrible, awful",
    positive: "good, happy, pleasant, wonderful, excellent",
    words: "friendship, music, garden, holiday, table, rain, tax, debt, prison, disease, torture",
  },
  arousal: {
    negative: "calm, quiet, relaxed, peaceful, dull",
    positive: "excited, frantic, furious, intense, violent",
    words: "meadow, library, sleep, pillow, tea, football, party, storm, explosion, panic, riot",
  },
  dominance: {
    negative: "weak, helpless, powerless, timid, vulnerable",
    positive: "strong, powerful, dominant, commanding, influential",
    words: "infant, victim, orphan, servant, student, teacher, army, king, president, leader, empire",
  },
};

export const VIEWS = {
  neighbors: {
    title: "Neighbours",
    fields: [{ name: "word", label: "Words nearest to", value: "piano" }],
    fixed: { k: 15 },
    examples: { telescope: { word: "telescope" }, lisbon: { word: "lisbon" }, bass: { word: "bass" } },
    async show({ inputs, results }, ask) {
      const [{ word, source }] = inputs;
      const known = ["exact", "normalized"].includes(source) && "lexicon" in (await ask("info")).sections;
      const spokes = results.map((_, place) => [0, place + 1]);
      return [
        ...estimates(inputs),
        card("Nearest words", "cosine", ranking(results)),
        await mapCard(ask, [word], words(results), spokes),
        known && relationsCard(await ask("relations", { word })),
      ];
    },
  },

  analogy: {
    title: "Analogy",
    fields: [
      { name: "a", label: "This", value: "man" },
      { name: "b", label: "is to this", value: "king" },
      { name: "c", label: "as this is to…", value: "woman" },
    ],
    fixed: { k: 12 },
    examples: {
      "france : paris :: japan": { a: "france", b: "paris", c: "japan" },
      "good : better :: large": { a: "good", b: "better", c: "large" },
    },
    async show({ inputs, results }, ask) {
      const [best, ...others] = words(results);
      return [
        ...estimates(inputs),
        card("Best answers", "cosine", ranking(results)),
        best && (await mapCard(ask, [...words(inputs), best], others.slice(0, 7), [[0, 1], [2, 3]], true)),
      ];
    },
  },

  resolve: {
    title: "Unknown word",
    fields: [{ name: "word", label: "A misspelled or unseen word", value: "missispi" }],
    examples: { recieve: { word: "recieve" }, Paris: { word: "Paris" }, guitarless: { word: "guitarless" } },
    async show({ inputs: [{ word, source }], evidence, suggestions }, ask) {
      const { results } = await ask("neighbors", { word });
      return [
        card(
          "How it was understood",
          source,
          html("p", { class: "story" }, SOURCES[source] ?? "Its vector is estimated from this evidence."),
          weighted(evidence),
          suggestions.length > 0 && html("p", { class: "story spelled" }, "Spelled like it", chips(suggestions.map(wordLink))),
        ),
        card("Nearest words", "cosine", ranking(results)),
      ];
    },
  },

  axis: {
    title: "Axis",
    fields: [
      { name: "negative", label: "From these words", value: SCALES.valence.negative, many: true },
      { name: "positive", label: "to these", value: SCALES.valence.positive, many: true },
      { name: "words", label: "Words to place", value: SCALES.valence.words, many: true, wide: true },
    ],
    examples: SCALES,
    async show({ inputs, results }, _ask, { negative, positive }) {
      const ends = [`← ${negative[0]}`, "median", `${positive[0]} →`].map((text) => html("span", {}, text));
      return [
        ...estimates(inputs),
        card(
          "On the axis",
          "percentile of the vocabulary",
          html("p", { class: "ends" }, ends),
          placed(results.toSorted((a, b) => b.percentile - a.percentile)),
        ),
      ];
    },
  },
};
