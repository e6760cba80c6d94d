// Keeps the page in step with its address.

import { chips } from "./answers.js";
import { Problem, curlLine, get, hasKey, setKey } from "./api.js";
import { html, page } from "./elements.js";
import { drafts, listed, showForm, typed } from "./form.js";
import { chooseModel, describe } from "./models.js";
import { address, readState } from "./state.js";
import { VIEWS } from "./views.js";

const PATIENCE = 700; // Milliseconds before the page says that it is waiting.
let asking; // This aborts the question in flight, so that a slow answer never replaces a newer one.
let shown; // The name of the view on the page.

async function render() {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const state = readState();
  Object.assign(drafts, state.values);
  page.answer.ariaBusy = "true";
  const waiting = setTimeout(() => signal.aborted || page.status.replaceChildren("Waiting for the server…"), PATIENCE);
  let request, values;
  try {
    const { models } = await get("models", {}, signal);
    const chosen = chooseModel(models, state.model);
    // The address names the model, so that it and the page's links stay true when other models appear.
    if (!state.model) history.replaceState(null, "", address(state.view, state.values, chosen.name));
    const ask = (path, parameters) => get(path, { ...parameters, model: chosen.name }, signal);
    const model = await describe(chosen, ask);
    signal.throwIfAborted();
    const offered = Object.keys(VIEWS).filter((name) => VIEWS[name].suits(model));
    shown = offered.includes(state.view) ? state.view : offered[0];
    const view = VIEWS[shown];
    const fields = view.fields.filter(({ suits }) => suits?.(model) ?? true);
    const examples = view.examples(model);
    const given = fields.some(({ name }) => state.values[name]) ? state.values : drafts;
    const own = fields.some(({ name, optional }) => given[name] && (!optional || given !== drafts));
    values = Object.fromEntries(fields.map(({ name }) => [name, (own ? given : Object.values(examples)[0])?.[name] ?? ""]));
    showTabs(offered);
    showForm(shown, fields, values, examples);
    document.title = own ? `${Object.values(values).filter(Boolean).join(" · ")} – firth` : "firth";
    if (fields.some(({ name, optional }) => !optional && !values[name].trim())) {
      return showAnswer([html("p", { class: "empty" }, "Fill in the empty fields, then ask.")]);
    }
    const asked = fields.map(({ name, many }) => [name, many ? listed(values[name]) : values[name] || undefined]);
    const parameters = Object.fromEntries(asked);
    const [path, sent] = view.request?.(parameters) ?? [shown, parameters];
    request = [path, { ...sent, model: chosen.name }];
    const parts = await view.show(await ask(path, sent), ask, parameters, model);
    if (!signal.aborted) showAnswer(parts, request);
  } catch (problem) {
    if (!signal.aborted) showProblem(problem, request, values);
  } finally {
    clearTimeout(waiting);
  }
}

function showTabs(offered) {
  if (page.views.dataset.offered !== offered.join()) {
    page.views.dataset.offered = offered.join();
    page.views.replaceChildren(...offered.map((name) => html("a", {}, VIEWS[name].title)));
  }
  for (const [place, link] of [...page.views.children].entries()) {
    link.href = address(offered[place]);
    link.ariaCurrent = offered[place] === shown ? "page" : null;
  }
}

function showAnswer(parts, request = null, status = [], locked = false) {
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
  else if (unlocked) page.question.elements[0]?.focus();
  // A followed link is gone, and the keyboard's place with it. A field would raise a phone's keyboard.
  else if (!focused.isConnected) page.question.focus();
}

function showProblem(problem, request, values) {
  if (!(problem instanceof Problem)) reportError(problem);
  if (problem.status === 401) {
    showAnswer([], null, [hasKey() ? "That key was refused. Try another." : "This server needs an API key."], true);
    return;
  }
  const corrected = (word) =>
    Object.fromEntries(
      VIEWS[shown].fields.filter(({ name }) => values[name]).map(({ name, many }) => {
        const given = many ? listed(values[name]) : [values[name]];
        return [name, given.map((old) => (old === problem.word ? word : old)).join(", ")];
      }),
    );
  const offers = values && Object.values(values).some((text) => [text, ...listed(text)].includes(problem.word));
  const links = offers ? problem.suggestions.map((word) => html("a", { href: address(shown, corrected(word)) }, word)) : [];
  const message = links.length ? problem.message.replace(/ Did you mean .*\?/s, "") : problem.message;
  showAnswer([], request, links.length ? [`${message} Did you mean `, chips(links)] : [message]);
}

function go(to) {
  if (new URL(to, location.href).href === location.href) render();
  else location.hash = to;
}

page.question.addEventListener("submit", (event) => {
  event.preventDefault();
  go(address(shown, typed()));
});

// What the user wrote goes along to the other model. An example does not, since that model has its own.
page.models.addEventListener("change", () => {
  const own = Object.entries(typed()).filter(([name]) => drafts[name]);
  go(address(readState().view, own.length ? typed() : {}, page.models.value));
});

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
render();
