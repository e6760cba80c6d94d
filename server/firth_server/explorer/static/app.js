// Keeps the page in step with its address.

import { chips } from "./answers.js";
import { Problem, curlLine, get, hasKey, setKey } from "./api.js";
import { html } from "./elements.js";
import { address, readState } from "./state.js";
import { VIEWS } from "./views.js";

const page = Object.fromEntries([...document.querySelectorAll("[id]")].map((element) => [element.id, element]));
const TYPING_PAUSE = 150; // milliseconds
let asking; // aborts the question in flight, so that a slow answer never replaces a newer one
let shown; // the view whose form is on the page
let completing;

const listed = (text) => text.split(text.includes(",") ? "," : /\s/).map((word) => word.trim()).filter(Boolean);
const typed = () => Object.fromEntries([...new FormData(page.question)].map(([name, text]) => [name, text.trim()]));
const chosenModel = () => page.models.value || undefined;

async function render() {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const state = readState();
  const name = Object.hasOwn(VIEWS, state.view) ? state.view : "neighbors";
  const view = VIEWS[name];
  const example = view.fields.every((field) => !state.values[field.name]);
  const values = Object.fromEntries(view.fields.map((f) => [f.name, example ? f.value : (state.values[f.name] ?? "")]));
  showForm(name, values);
  document.title = example ? "firth" : `${Object.values(values).join(" · ")} – firth`;
  page.answer.ariaBusy = "true";
  let request;
  try {
    const { models } = await get("models", {}, signal);
    const model = chooseModel(models, state.model);
    const ask = (path, parameters) => get(path, { ...parameters, model }, signal);
    const parameters = { ...values, ...view.fixed, ...(models.length > 1 && { model }) };
    for (const field of view.fields) if (field.many) parameters[field.name] = listed(values[field.name]);
    request = [name, parameters];
    // An example that the model lacks is better left unanswered than estimated.
    const strict = example && name !== "resolve" ? { unknown: "error" } : {};
    const parts = await view.show(await ask(name, { ...parameters, ...strict }), ask, parameters);
    if (!signal.aborted) showAnswer(parts, request, []);
  } catch (problem) {
    if (signal.aborted) return;
    if (example && request && problem.status === 404) {
      page.question.reset();
      showAnswer([html("p", { class: "empty" }, "Type words that this model has.")], null, []);
    } else showProblem(problem, request, name, values);
  }
}

function showForm(name, values) {
  const { fields, examples } = VIEWS[name];
  for (const [place, link] of [...page.views.children].entries()) {
    const target = Object.keys(VIEWS)[place];
    link.href = address(target);
    link.ariaCurrent = target === name ? "page" : null;
  }
  if (shown !== name) {
    const inputs = fields.map((field) =>
      html(
        "label",
        { class: `field${field.many ? " many" : ""}${field.wide ? " wide" : ""}` },
        field.label,
        html("input", {
          name: field.name,
          required: "",
          dir: "auto",
          list: !field.many && "completions",
          autocomplete: "off",
          autocapitalize: "none",
          spellcheck: "false",
        }),
      ),
    );
    page.question.replaceChildren(...inputs, html("button", {}, "Ask"), html("p", { class: "examples" }));
    page.answer.replaceChildren();
    shown = name;
  }
  const links = Object.entries(examples).map(([label, given]) => html("a", { href: address(name, given) }, label));
  page.question.lastChild.replaceChildren("Try ", chips(links));
  for (const [field, value] of Object.entries(values)) page.question.elements[field].value = value;
}

function chooseModel(models, wanted) {
  const model = wanted ? models.find(({ name }) => name === wanted) : (models.find((m) => m.default) ?? models[0]);
  page.models.replaceChildren(...models.map(({ name }) => new Option(name, name)));
  page.models.value = model?.name;
  page.chooser.hidden = !models.length;
  page.size.textContent = model?.words ? `${model.words.toLocaleString("en")} words × ${model.dim}` : "";
  if (model) return model.name;
  throw new Problem(404, { detail: models.length ? `There is no model “${wanted}”. Choose another.` : "The server has no models yet." });
}

function showAnswer(parts, request, status, locked = false) {
  const focused = document.activeElement;
  page.answer.replaceChildren(...parts.filter(Boolean));
  page.answer.ariaBusy = "false";
  page.status.replaceChildren(...status);
  page.shell.hidden = !request;
  page.curl.textContent = request ? curlLine(...request) : "";
  page.copy.textContent = "Copy";
  const unlocked = !locked && !page.unlock.hidden;
  page.unlock.hidden = !locked;
  page.question.hidden = locked;
  if (locked) page.key.focus();
  else if (unlocked) page.question.elements[0].focus();
  // A followed link is gone, and the keyboard's place with it. A field would raise a phone's keyboard.
  else if (!focused.isConnected) page.question.focus();
}

function showProblem(problem, request, name, values) {
  if (problem.status === 401) {
    showAnswer([], null, [hasKey() ? "That key was refused. Try another." : "This server needs an API key."], true);
    return;
  }
  const corrected = (word) =>
    Object.fromEntries(
      VIEWS[name].fields.map(({ name: field, many }) => {
        const given = many ? listed(values[field]) : [values[field]];
        return [field, given.map((old) => (old === problem.word ? word : old)).join(", ")];
      }),
    );
  const links = (problem.suggestions ?? []).map((word) => html("a", { href: address(name, corrected(word)) }, word));
  const message = links.length ? problem.message.replace(/ Did you mean .*\?/s, "") : problem.message;
  showAnswer([], request, links.length ? [`${message} Did you mean `, chips(links)] : [message]);
}

function go(to) {
  if (new URL(to, location.href).href === location.href) render();
  else location.hash = to;
}

async function complete(input) {
  const answer = await get("suggest", { word: input.value.trim(), model: chosenModel() }).catch(() => null);
  page.completions.replaceChildren(...(answer?.suggestions ?? []).map((word) => new Option(word)));
}

page.question.addEventListener("submit", (event) => {
  event.preventDefault();
  clearTimeout(completing);
  go(address(shown, typed()));
});

page.question.addEventListener("input", ({ target }) => {
  clearTimeout(completing);
  if (target.list && target.value.trim()) completing = setTimeout(complete, TYPING_PAUSE, target);
});

page.models.addEventListener("change", () => go(address(shown, readState().values, chosenModel())));

page.unlock.addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(page.key.value.trim());
  page.unlock.reset();
  render();
});

page.copy.addEventListener("click", async () => {
  getSelection().selectAllChildren(page.curl);
  // The clipboard's own interface is missing over plain HTTP, except on localhost.
  const copied = await navigator.clipboard?.writeText(page.curl.textContent).then(() => true, () => false);
  page.copy.textContent = copied || document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
});

// Pointing at a word in the list marks it on the map, and the other way round.
for (const kind of ["pointerover", "focusin"]) {
  document.addEventListener(kind, ({ target }) => {
    const word = target.closest("[data-word]")?.dataset.word;
    for (const other of page.answer.querySelectorAll("[data-word]")) {
      other.classList.toggle("marked", other.dataset.word === word);
    }
  });
}

addEventListener("hashchange", render);
page.views.append(...Object.values(VIEWS).map(({ title }) => html("a", {}, title)));
render();
