// Builds elements. Strings always become text nodes, so a word is never read as markup.

const builder = (namespace) => (tag, attributes = {}, ...children) => {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "share") element.style.setProperty("--share", value); // The policy forbids style attributes.
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
};

export const [html, svg] = ["http://www.w3.org/1999/xhtml", "http://www.w3.org/2000/svg"].map(builder);

// The elements of index.html, by their ids.
export const page = Object.fromEntries([...document.querySelectorAll("[id]")].map((element) => [element.id, element]));

export const card = (title, note, ...children) =>
  html("section", { class: "card" }, html("div", { class: "heading" }, html("h2", {}, title), html("p", {}, note)), ...children);
