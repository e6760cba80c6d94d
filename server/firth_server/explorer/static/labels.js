// Short labels for long words and ids, which often differ only in a few characters.

const USUAL_LENGTH = 22;

export function shortLabels(words) {
  const letters = words.map((word) => [...word]);
  const long = letters.filter((word) => word.length > USUAL_LENGTH);
  let shared = 0;
  while (long.length > 1 && long.every((word) => shared < word.length - 1 && word[shared] === long[0][shared])) shared++;
  // The cut falls after a separator, so that what is left begins with a whole part.
  shared = long[0]?.slice(0, shared).findLastIndex((letter) => /[\p{P}\s]/u.test(letter)) + 1 || 0;
  const rests = letters.map((word) => (shared && word.length > USUAL_LENGTH ? ["…", ...word.slice(shared)] : word));
  for (let length = USUAL_LENGTH; ; length += 4) {
    const head = Math.floor(length / 3);
    const cut = (word) => (word.length > length ? [...word.slice(0, head), "…", ...word.slice(head + 1 - length)] : word);
    const labels = rests.map((word) => cut(word).join(""));
    if (new Set(labels).size === new Set(words).size || length > 3 * USUAL_LENGTH) return labels;
  }
}
