// Which model is asked, and what kind of model it is.

import { Problem, nullIfRefused } from "./api.js";
import { page } from "./elements.js";
import { ENGLISH_WORDS } from "./examples.js";

const described = new Map();

export function chooseModel(models, wanted) {
  const fallback = models.find((model) => model.default) ?? models.find((model) => model.version && !model.rejected) ?? models[0];
  const model = wanted ? models.find(({ name }) => name === wanted) : fallback;
  const label = ({ name, version, rejected }) => (rejected ? `${name} (damaged${version ? ": its last good version" : ""})` : name);
  page.models.replaceChildren(...models.map((one) => new Option(label(one), one.name)));
  page.models.value = model?.name;
  page.chooser.hidden = !models.length;
  page.size.textContent = model?.words ? `${model.words.toLocaleString("en")} × ${model.dim}` : "";
  if (model) return model;
  const detail = models.length ? `There is no model “${wanted}”. Choose another.` : "The server has no models yet.";
  throw new Problem(404, { detail });
}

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
