// A session, drawn from its events alone: the same code shows it live and after a reload.

/** @import {Event, Label} from "./types.js" */
import { block, find, make } from "./dom.js";

const log = find("conversation", HTMLElement);
const agents = find("agent", HTMLSelectElement);

/** @type {Map<string, HTMLElement>} The calls that have not finished. */
const calls = new Map();
/** @type {HTMLElement | undefined} The reply that is arriving. */
let draft;

export function clear() {
  log.replaceChildren();
  calls.clear();
  draft = undefined;
  setBusy(false);
}

/**
 * @param {"user" | "assistant" | "note" | "error"} kind
 * @param {string} text
 */
export function say(kind, text) {
  return log.appendChild(make("p", kind, text));
}

/** @param {Event} event */
export function draw(event) {
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  apply(event);
  if (event.notice) say("note", event.notice);
  if (isAtEnd) log.scrollTop = log.scrollHeight;
}

/** @param {Event} event */
function apply(event) {
  switch (event.type) {
    case "session.created":
      agents.value = event.agent;
      break;
    case "agent.switched":
      agents.value = event.to;
      say("note", `Now talking to ${event.to}`);
      break;
    case "turn.started":
      if (event.input) say("user", event.input.text);
      setBusy(true);
      break;
    case "message.added": {
      const { user, assistant } = event.message;
      if (user && !user.synthetic) say("user", user.text);
      if (assistant?.text) say("assistant", assistant.text);
      break;
    }
    case "text.delta":
      (draft ??= say("assistant", "")).append(event.text);
      break;
    case "text.withdrawn":
      dropDraft();
      break;
    case "model.replied":
      dropDraft();
      if (event.reply.text) say("assistant", event.reply.text);
      break;
    case "tool.started":
      calls.set(event.call.id, addCall(event.label));
      break;
    case "tool.progress":
      calls.get(event.callId)?.lastElementChild?.append(event.text);
      break;
    case "tool.finished": {
      const { callId, text, metadata, error } = event.result;
      const call = calls.get(callId) ?? addCall(event.label);
      calls.delete(callId);
      call.firstElementChild?.prepend(error ? make("span", "removed", "✗ ") : make("span", "added", "✓ "));
      call.lastElementChild?.replaceWith(block(metadata?.diff ?? text));
      break;
    }
    case "unifier.read":
      say("note", `Mia: ${event.mia}\nMiette: ${event.miette}`);
      break;
    case "model.retrying":
    case "model.fell_back":
      say("note", `Trying again: ${event.error.message}`);
      break;
    case "turn.failed":
      draft = undefined;
      say("error", event.error.message);
      setBusy(false);
      break;
    case "turn.finished":
      setBusy(false);
      break;
  }
}

/** @param {Label} label */
function addCall(label) {
  return log.appendChild(make("details", "call", make("summary", "", label.title), block("")));
}

function dropDraft() {
  draft?.remove();
  draft = undefined;
}

/** @param {boolean} isBusy */
function setBusy(isBusy) {
  find("stop", HTMLElement).hidden = !isBusy;
}
