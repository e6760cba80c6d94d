// Keeps the page in step with its address.

import { explained } from "./answers.js";
import { Problem, curlLine, get, hasKey, setKey } from "./api.js";
import { html, page } from "./elements.js";
import { describe, examplesOf } from "./examples.js";
import { edited, forgetEdits, parameters, showForm, typed } from "./form.js";
import { address, amend, followed, parse } from "./state.js";
import { VIEWS, requestOf } from "./views.js";

const WAITING_DELAY = 700; // Milliseconds before the page says that it is waiting.
let asking; // This aborts the question in flight, so that a slow answer never replaces a newer one.

async function render() {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  forgetEdits();
  page.answer.ariaBusy = "true";
  const waiting = setTimeout(() => signal.aborted || page.status.replaceChildren("Waiting for the server…"), WAITING_DELAY);
  let request, values;
  try {
    const { models } = await get("models", {}, signal);
    const chosen = chooseModel(models, parse().model);
    const ask = (path, given) => get(path, { ...given, model: chosen.name }, signal);
    const model = await describe(chosen, ask);
    const offered = Object.keys(VIEWS).filter((name) => VIEWS[name].suits(model));
    const name = offered.includes(parse().view) ? parse().view : offered[0];
    const fields = VIEWS[name].fields.filter(({ suits }) => suits?.(model) ?? true);
    const examples = await examplesOf(model, name, (example) => ask(...requestOf(name, example)));
    signal.throwIfAborted();
    // The address names the model, so that it and the page's links stay true when other models appear.
    amend({ view: name, model: chosen.name, ...(![name, ""].includes(parse().view) && { values: {} }) });
    const own = fields.some((field) => parse().values[field.name]);
    values = { ...(own ? {} : Object.values(examples)[0]), ...parse().values };
    showTabs(offered, name);
    showForm(name, fields, values, examples, model);
    document.title = own ? `${fields.map((field) => values[field.name]).filter(Boolean).join(" · ")} – firth` : "firth";
    const asked = parameters(fields, values);
    if (fields.some((field) => !field.optional && !asked[field.name]?.length)) {
      return showAnswer([html("p", { class: "empty" }, "Fill in the empty fields, then ask.")]);
    }
    const [path, sent] = requestOf(name, values, fields);
    request = [path, { ...sent, model: chosen.name }];
    const parts = await VIEWS[name].show(await ask(path, sent), { ...values, ...asked, ...sent }, ask, model);
    if (!signal.aborted) showAnswer(parts, request);
  } catch (problem) {
    if (!signal.aborted) showProblem(problem, request, values);
  } finally {
    clearTimeout(waiting);
  }
}

function chooseModel(models, wanted) {
  const fallback = models.find((model) => model.default) ?? models.find((model) => model.version && !model.rejected) ?? models[0];
  const model = wanted ? models.find(({ name }) => name === wanted) : fallback;
  const label = ({ name, version, rejected }) => (rejected ? `${name} (damaged${version ? ": its last good version" : ""})` : name);
  page.models.replaceChildren(...models.map((one) => new Option(label(one), one.name)));
  page.models.value = model?.name;
  page.chooser.hidden = !models.length;
  page.size.textContent = model?.words ? `${model.words.toLocaleString("en")} × ${model.dim}` : "";
  if (model) return model;
  throw new Problem(404, { detail: models.length ? `There is no model “${wanted}”. Choose another.` : "The server has no models yet." });
}

function showTabs(offered, shown) {
  // The links are kept while they can be, so that one of them keeps the keyboard's focus.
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
  else if (!focused.isConnected) (page.answer.querySelector("li[tabindex]") ?? page.question).focus();
}

function showProblem(problem, request, values) {
  if (!(problem instanceof Problem)) reportError(problem);
  if (problem.status === 401) {
    showAnswer([], null, [hasKey() ? "That key was refused. Try another." : "This server needs an API key."], true);
  } else if (problem.refusal && values) {
    showAnswer([], request, explained(problem, values));
  } else {
    showAnswer([], request, [problem.message, " ", html("a", { href: location.hash || "#", class: "button" }, "Try again")]);
  }
}

// Going to the present address asks again, which is how the page recovers when the server is back.
function go(to) {
  if (to !== location.hash) history.pushState(null, "", to);
  render();
}

// What was typed but not yet asked goes into the address too, so that it is there on coming back.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link === (location.hash || "#") && !edited ? location.hash : followed(link, edited ? typed() : undefined));
});

// The map is told where it was, in case the word is not found.
page.question.addEventListener("submit", (event) => {
  event.preventDefault();
  const { model, values, others } = parse();
  go(address(page.question.dataset.view, { ...typed(), last: values.at }, model, others));
});

// The user's own question goes along to a model that can answer it. Otherwise that model opens as it would alone.
page.models.addEventListener("change", async () => {
  const [model, view, values] = [page.models.value, page.question.dataset.view, typed()];
  const [path, sent] = requestOf(view, values);
  const example = page.question.querySelector(`.examples a[href="${CSS.escape(address(view, values))}"]`);
  page.answer.ariaBusy = "true";
  const answer = !example && (await get(path, { ...sent, model }).catch(() => null));
  if (page.models.value === model) go(answer && !answer.skipped?.length ? address(view, values, model) : address("", {}, model));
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

addEventListener("popstate", render);
render();
