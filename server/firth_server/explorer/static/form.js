// The form of a view, with its examples and completions.

import { chips } from "./answers.js";
import { get } from "./api.js";
import { html, page } from "./elements.js";
import { address } from "./state.js";

const TYPING_PAUSE = 150; // milliseconds
let completing;
let edited = false; // The user has typed since the address last changed, so the fields must be left alone.

// The last text of each field, by its name. It outlives a visit to another tab or model.
export const drafts = {};

export const listed = (text) => text.split(text.includes(",") ? "," : /\s/).map((word) => word.trim()).filter(Boolean);

export const typed = () =>
  Object.fromEntries([...new FormData(page.question)].map(([name, text]) => [name, text.trim()]).filter(([, text]) => text));

export function showForm(view, fields, values, examples) {
  const form = page.question;
  const shape = `${view} ${fields.length}`;
  if (form.dataset.shape !== shape) {
    form.dataset.shape = shape;
    form.replaceChildren(...fields.map(labelled), html("button", {}, "Ask"), html("p", { class: "examples" }));
    page.answer.replaceChildren();
    edited = false;
  }
  const links = Object.entries(examples).map(([label, given]) => html("a", { href: address(view, given), dir: "auto" }, label));
  form.lastChild.replaceChildren(...(links.length > 1 ? ["Try ", chips(links)] : []));
  if (!edited) for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
}

const labelled = ({ name, label, many, prose, wide, optional }) =>
  html(
    "label",
    { class: `field${many || prose ? " many" : ""}${wide ? " wide" : ""}` },
    label,
    html("input", {
      name,
      required: !optional && "",
      dir: "auto",
      list: !many && !prose && "completions",
      autocomplete: "off",
      autocapitalize: "none",
      spellcheck: "false",
    }),
  );

async function complete(input) {
  const answer = await get("suggest", { word: input.value.trim(), model: page.models.value }).catch(() => null);
  page.completions.replaceChildren(...(answer?.suggestions ?? []).map((word) => new Option(word)));
}

page.question.addEventListener("input", ({ target }) => {
  drafts[target.name] = target.value;
  edited = true;
  clearTimeout(completing);
  if (target.list && target.value.trim()) completing = setTimeout(complete, TYPING_PAUSE, target);
});

page.question.addEventListener("submit", () => clearTimeout(completing));
addEventListener("hashchange", () => (edited = false));
