// Builds elements. Strings always become text nodes, so a word is never read as markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "share") element.style.setProperty("--share", value); // the policy forbids style attributes
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

// The elements of index.html, by their ids.
export const page = Object.fromEntries([...document.querySelectorAll("[id]")].map((element) => [element.id, element]));

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const card = (title, note, ...children) =>
  html(
    "section",
    { class: "card" },
    html("div", { class: "heading" }, html("h2", {}, title), html("p", {}, note)),
    ...children,
  );
