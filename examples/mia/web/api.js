// The HTTP API. `EventSource` cannot send a token, so events are read with `fetch`.

/** @import {Event} from "./types.js" */
import { find, pause, report } from "./dom.js";

/** The server's answer was an error, as opposed to there being none. */
export class Refusal extends Error {}

/**
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} request
 */
async function send(path, request) {
  // A header cannot carry everything that can be pasted.
  const token = sessionStorage.getItem("token")?.replace(/[^!-~]/g, "") ?? "";
  const headers = { ...request.headers, Authorization: `Bearer ${token}` };
  const response = await fetch(path, { ...request, headers });
  if (response.ok) return response;
  const error = await response.json();
  if (error.name === "http.unauthorized") find("gate", HTMLDialogElement).showModal();
  throw new Refusal(error.message);
}

/**
 * @template T
 * @param {"GET" | "POST" | "PATCH"} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<T>}
 */
export async function call(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await send(path, { method, headers, body: body ? JSON.stringify(body) : null })).json();
}

/**
 * Gives `receive` each event of a session or run once, through any number of lost connections.
 * @param {string} path
 * @param {AbortSignal} until
 * @param {(event: Event) => void} receive
 */
export async function follow(path, until, receive) {
  let last = 0;
  while (!until.aborted) {
    // A browser has six connections to a server, so a tab that nobody sees gives its own back.
    const hidden = new AbortController();
    const signal = AbortSignal.any([until, hidden.signal]);
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal });
    try {
      if (document.hidden) throw new Error("the tab is hidden");
      const response = await send(`${path}/events`, { signal, headers: { "Last-Event-ID": String(last) } });
      for await (const event of events(response)) {
        if (until.aborted) return;
        last = event.seq ?? last;
        receive(event);
      }
    } catch (error) {
      if (error instanceof Refusal) return report(error);
    } finally {
      hidden.abort();
    }
    await pause(500);
  }
}

/**
 * The server writes each event as one `data` line.
 * @param {Response} response
 * @returns {AsyncGenerator<Event>}
 */
async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; (chunk = (await reader?.read())?.value) !== undefined; ) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
    }
  }
}
