// All that the page shows follows from its address: #view?name=value&model=name&otherView.name=value

export function parse(hash = location.hash) {
  const [, view, query] = hash.match(/^#?([^?]*)\??(.*)$/s);
  const { model, ...all } = Object.fromEntries(new URLSearchParams(query));
  const part = (dotted) => Object.fromEntries(Object.entries(all).filter(([name]) => name.includes(".") === dotted));
  return { view, model, values: part(false), others: part(true) };
}

export function address(view, values = {}, model = parse().model, others = {}) {
  const query = new URLSearchParams(Object.entries({ ...values, model, ...others }).filter(([, value]) => value)).toString();
  return `#${view}${query && "?"}${query}`;
}

export const neighborsOf = (word, context) => address("neighbors", { word, context });

// The address that following a link leads to. It keeps the question of each view that is left, which for this one is `asked`.
export function followed(link, asked = parse().values) {
  const [from, to] = [parse(), parse(link)];
  const kept = Object.entries(from.others).concat(Object.entries(asked).map(([name, value]) => [`${from.view}.${name}`, value]));
  const own = ([name]) => name.startsWith(`${to.view}.`);
  const earlier = Object.fromEntries(kept.filter(own).map(([name, value]) => [name.split(".")[1], value]));
  const values = Object.keys(to.values).length ? to.values : earlier;
  return address(to.view, values, to.model, Object.fromEntries(kept.filter((entry) => !own(entry))));
}

// Changes the address without a step in the history.
export function amend(changes) {
  const { view, values, model, others } = { ...parse(), ...changes };
  history.replaceState(null, "", address(view, values, model, others));
}

// A list is written as a row of CSV, so an item that has a comma is in quotes.
export const joined = (items) => items.map((item) => (/[,"]|^\s|\s$/.test(item) ? `"${item.replaceAll('"', '""')}"` : item)).join(", ");
export const split = (text) =>
  [...text.matchAll(/"((?:[^"]|"")+)"(?=\s*(?:,|$))|[^,\s][^,]*/g)].map(([all, quoted]) => quoted?.replaceAll('""', '"') ?? all.trim());
