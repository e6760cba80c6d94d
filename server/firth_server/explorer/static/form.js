// The form of a view, with its examples and completions.

import { chips } from "./answers.js";
import { get } from "./api.js";
import { html, page } from "./elements.js";
import { address, split } from "./state.js";

const TYPING_PAUSE = 150; // milliseconds
let completing;

export let edited = false; // The user has typed since the address last changed, so the fields must be left alone.
export const forgetEdits = () => (edited = false);

export const typed = () => Object.fromEntries([...new FormData(page.question)].map(([name, text]) => [name, text.trim()]));

// The fields' texts as a route takes them. Where there is no comma, spaces part words, but not ids.
export const parameters = (fields, values) =>
  Object.fromEntries(
    fields.map(({ name, list }) => {
      const text = values[name]?.trim() ? values[name] : "";
      return [name, list ? split(list === "ids" || text.includes(",") ? text : text.replaceAll(/\s/g, ",")) : text || undefined];
    }),
  );

export function showForm(view, fields, values, examples, model) {
  const form = page.question;
  if (form.dataset.view !== view || form.dataset.kind !== model.kind) {
    Object.assign(form.dataset, { view, kind: model.kind });
    form.replaceChildren(...fields.map((field) => labelled(field, model)), html("button", {}, "Ask"), html("p", { class: "examples" }));
    page.answer.replaceChildren();
    edited = false;
  }
  const links = Object.entries(examples).map(([label, given]) => html("a", { href: address(view, given), dir: "auto" }, label));
  form.lastChild.replaceChildren(...(links.length ? ["Try ", chips(links)] : []));
  if (!edited) for (const { name } of fields) form.elements[name].value = values[name] ?? "";
}

const labelled = ({ name, label, list, prose, wide, optional, lines }, model) =>
  html(
    "label",
    { class: `field${list || prose ? " many" : ""}${wide ? " wide" : ""}` },
    label.call?.(null, model) ?? label,
    html(lines ? "textarea" : "input", {
      name,
      required: !optional && "",
      dir: "auto",
      list: !list && !prose && "completions",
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
  edited = true;
  clearTimeout(completing);
  if (target.list && target.value.trim()) completing = setTimeout(complete, TYPING_PAUSE, target);
});

// Enter asks in a field of several lines too, and Shift+Enter begins a line.
page.question.addEventListener("keydown", (event) => {
  if (event.target.type !== "textarea" || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  page.question.requestSubmit();
});

page.question.addEventListener("submit", () => clearTimeout(completing));
