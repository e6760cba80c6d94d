// What kind of model is asked, and its examples. A model that lacks the English ones shows some from its own contents.

import { nullIfRefused } from "./api.js";
import { joined } from "./state.js";

const eachAs = (field, values) => Object.fromEntries(values.map((value) => [value, { [field]: value }]));

const ENGLISH = {
  neighbors: {
    bass: { word: "bass" },
    piano: { word: "piano" },
    lisbon: { word: "lisbon" },
    "bass, in a lake": { word: "bass", context: "He caught a bass in the lake" },
  },
  analogy: {
    "man : king :: woman": { a: "man", b: "king", c: "woman" },
    "france : paris :: japan": { a: "france", b: "paris", c: "japan" },
    "good : better :: large": { a: "good", b: "better", c: "large" },
  },
  resolve: eachAs("word", ["missispi", "recieve", "Paris", "guitarless"]),
  texts: {
    "a sofa": { text: "cheap leather sofas", other: "an inexpensive couch" },
    "a stolen card": { text: "someone stole my credit card", other: "report a theft" },
    "a misspelling": { text: "wireless hedphones", other: "a cordless headset" },
  },
  axis: {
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
  },
};

const fields = [ENGLISH.neighbors, ENGLISH.analogy, ENGLISH.axis].flatMap(Object.values).flatMap(Object.values);
const ENGLISH_WORDS = fields.flatMap((text) => text.split(", ")).filter((word) => !word.includes(" "));
const described = new Map();

// What /info says, and whether the model has all the words of the English examples.
export async function describe({ name, version }, ask) {
  const key = `${name} ${version}`;
  if (!described.has(key)) {
    const info = await ask("info");
    const probe = () => ask("similarities", { a: ENGLISH_WORDS, b: ENGLISH_WORDS[0], unknown: "error" });
    described.set(key, { ...info, english: info.kind === "words" && Boolean(await probe().catch(nullIfRefused)), tried: {} });
  }
  return described.get(key);
}

function own({ examples: words, example_texts: texts }) {
  const [a, b, c] = words;
  const pole = (word) => joined([word]) + (/\s/.test(word) ? "," : ""); // The comma keeps a phrase in one piece.
  return {
    classify: eachAs("text", texts),
    search: eachAs("text", texts.length ? texts : words),
    recommend: Object.fromEntries(words.map((item) => [item, { items: joined([item]) }])),
    neighbors: eachAs("word", words),
    analogy: c && { [`${a} : ${b} :: ${c}`]: { a, b, c } },
    resolve: eachAs("word", [...words.map((word) => word.replace(/^(..)(.)/u, "$1$2$2")), a]),
    texts: c && { [`${a} ${b}`]: { text: `${a} ${b}`, other: `${b} ${c}` } },
    axis: b && { [`${a} to ${b}`]: { negative: pole(a), positive: pole(b), words: joined(words) } },
  };
}

// Each example is tried once, and offered only if the model answers it.
export async function examplesOf(model, view, ask) {
  const candidates = Object.entries((model.english && ENGLISH[view]) || own(model)[view] || {});
  model.tried[view] ??= await Promise.all(candidates.map(([, example]) => ask(example).catch(nullIfRefused)));
  return Object.fromEntries(candidates.filter((_, place) => model.tried[view][place] && model.tried[view][place].results?.length !== 0));
}
