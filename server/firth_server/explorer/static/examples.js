// Examples for a model of English. Any other model shows examples from its own contents.

export const ENGLISH = {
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
  resolve: Object.fromEntries(["missispi", "recieve", "Paris", "guitarless"].map((word) => [word, { word }])),
  texts: {
    "a sofa": { text: "cheap leather sofas", other: "an inexpensive couch" },
    "a stolen card": { text: "someone stole my credit card", other: "report a theft" },
    "a misspelling": { text: "wireles hedphones", other: "bluetooth earbuds" },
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
export const ENGLISH_WORDS = fields.flatMap((text) => text.split(", ")).filter((word) => !word.includes(" "));
