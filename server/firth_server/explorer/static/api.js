// Calls the server by addresses relative to the page, which may be behind a path prefix.

const KEY = `firth key ${location.pathname}`;
const TIMEOUT = 60; // Seconds. A new installation compiles its kernels for its first questions.
const LONGEST_URL = 4000; // Proxies refuse URLs from about twice this length, so a longer question is posted.

export const setKey = (key) => sessionStorage.setItem(KEY, key);
export const hasKey = () => sessionStorage.getItem(KEY) !== null;

export class Problem extends Error {
  constructor(status, { detail, suggestions = [], word }) {
    super(detail ?? `The server answered with status ${status}.`);
    Object.assign(this, { status, suggestions, word });
    this.refusal = [404, 422].includes(status); // The question is at fault, so asking again would not help.
  }
}

export const nullIfRefused = (problem) => (problem.refusal ? null : Promise.reject(problem));

function urlOf(path, parameters) {
  const url = new URL(path, document.baseURI);
  url.username = url.password = "";
  for (const [name, value] of Object.entries(parameters)) {
    for (const item of [value].flat()) if (item != null) url.searchParams.append(name, item);
  }
  return url;
}

export async function get(path, parameters = {}, signal = undefined) {
  const headers = hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
  const timeout = AbortSignal.timeout(1000 * TIMEOUT);
  const silent = () => {
    const detail = `The server did not answer${timeout.aborted ? ` in ${TIMEOUT} seconds` : ""}. Check that it is running, and ask again.`;
    throw new Problem(0, { detail });
  };
  const long = urlOf(path, parameters).href.length > LONGEST_URL;
  const url = urlOf(path, long ? { model: parameters.model } : parameters);
  const post = long && { method: "POST", body: new Blob([JSON.stringify({ queries: [parameters] })], { type: "application/json" }) };
  const response = await fetch(url, { headers, ...post, signal: AbortSignal.any([timeout, signal ?? timeout]) }).catch(silent);
  // A proxy's errors are not JSON.
  const body = await response.json().catch((error) => (error instanceof SyntaxError ? null : silent()));
  if (!response.ok || !body) throw new Problem(response.status, body ?? {});
  const answer = long ? body.answers[0] : body;
  if (answer.error) throw new Problem(answer.error.status, answer.error);
  return answer;
}

// The line names a variable, so that the key reaches neither the screen nor the clipboard.
export function curlLine(path, parameters) {
  const key = hasKey() ? '-H "Authorization: Bearer $FIRTH_API_KEY" ' : "";
  return `curl ${key}'${urlOf(path, parameters).href.replaceAll("'", "%27")}'`;
}
