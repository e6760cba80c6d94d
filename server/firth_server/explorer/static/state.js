// All that the page shows follows from its address: #view?name=value&…

export function readState() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const { model, ...values } = Object.fromEntries(new URLSearchParams(query));
  return { view, model, values };
}

export function address(view, values = {}, model = readState().model) {
  const query = new URLSearchParams({ ...values, ...(model && { model }) }).toString();
  return `#${view}${query && "?"}${query}`;
}

export const neighborsOf = (word) => address("neighbors", { word });
