// Ties the panels to the API. The address's fragment says which session and run are open.

/** @import {Approval, Health, Run} from "./types.js" */
import { Refusal, call, follow } from "./api.js";
import * as approvals from "./approvals.js";
import * as conversation from "./conversation.js";
import { coalesced, find, make, redraw, report } from "./dom.js";
import * as health from "./health.js";
import * as plan from "./run.js";

/** @typedef {"session" | "run"} Kind */

const text = find("text", HTMLTextAreaElement);
const agents = find("agent", HTMLSelectElement);
const composer = find("composer", HTMLFormElement);

const open = {
  session: { id: "", following: new AbortController() },
  run: { id: "", following: new AbortController() },
};

/** @param {Kind} kind */
const pathOf = (kind) => `${kind}s/${encodeURIComponent(open[kind].id)}`;

/**
 * @param {Kind} kind
 * @param {string} id
 */
function linkTo(kind, id) {
  const ids = { session: open.session.id, run: open.run.id, [kind]: id };
  return `#${new URLSearchParams(Object.entries(ids).filter(([, id]) => id))}`;
}

const refreshRun = coalesced(async () => {
  const { id } = open.run;
  /** @type {Run | undefined} */
  const run = id ? await call("GET", pathOf("run")).catch(() => undefined) : undefined;
  if (id === open.run.id && (run || !id)) plan.draw(run);
});

const refreshPanels = coalesced(async () => {
  try {
    const focus = open.session.id ? `?${new URLSearchParams({ session: open.session.id })}` : "";
    /** @type {[{sessions: {sessionId: string, title?: string}[]}, {runs: {runId: string, title: string}[]}, {approvals: Approval[]}, Health]} */
    const [{ sessions }, { runs }, waiting, snapshot] = await Promise.all([
      call("GET", "sessions"),
      call("GET", "runs"),
      call("GET", "approvals"),
      call("GET", `health${focus}`).catch(() => call("GET", "health")),
    ]);
    const titles = {
      session: new Map(sessions.map((it) => [it.sessionId, it.title ?? "Untitled"])),
      run: new Map(runs.map((it) => [it.runId, it.title || "Untitled"])),
    };
    drawList("session", titles.session);
    drawList("run", titles.run);
    approvals.draw(waiting.approvals, (id) =>
      [open.session.id, open.run.id].includes(id) ? undefined : (titles.session.get(id) ?? titles.run.get(id)),
    );
    health.draw(snapshot);
  } catch (error) {
    health.draw(undefined);
    if (error instanceof Refusal) report(error);
  }
});

/**
 * @param {Kind} kind
 * @param {Map<string, string>} titles
 */
function drawList(kind, titles) {
  redraw(find(`${kind}s`, HTMLElement), [[...titles], location.hash], () =>
    [...titles].map(([id, title]) => {
      const link = make("a", "", title);
      link.href = linkTo(kind, id);
      link.title = title;
      link.ariaCurrent = id === open[kind].id ? "true" : null;
      return make("li", "", link);
    }),
  );
}

/** Opens what the fragment names. */
function navigate() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const token = wanted.get("token");
  if (token) {
    history.replaceState(null, "", location.pathname);
    return signIn(token);
  }
  for (const kind of /** @type {Kind[]} */ (["session", "run"])) {
    const id = wanted.get(kind) ?? "";
    if (id === open[kind].id) continue;
    open[kind].following.abort();
    open[kind] = { id, following: new AbortController() };
    if (kind === "session") conversation.clear();
    else plan.draw(undefined);
    if (!id) continue;
    void follow(pathOf(kind), open[kind].following.signal, (event) => {
      if (kind === "session") conversation.draw(event);
      else if (event.seq) void refreshRun();
      if (event.type === "error.occurred") report(event.error.message);
      if (event.type === "approvals.changed") void refreshPanels();
    });
  }
  find("new", HTMLAnchorElement).href = linkTo("session", "");
  void refreshPanels();
}

/**
 * @param {Kind} kind
 * @param {string} id
 */
function goTo(kind, id) {
  history.pushState(null, "", linkTo(kind, id));
  navigate();
}

/** @param {string} token */
function signIn(token) {
  sessionStorage.setItem("token", token);
  location.reload();
}

/** @param {string} line */
async function send(line) {
  if (!open.session.id) {
    /** @type {{sessionId: string}} */
    const { sessionId } = await call("POST", "sessions", { agent: agents.value || null });
    goTo("session", sessionId);
  }
  const path = pathOf("session");
  /** @type {{output?: {text: string, prompt?: string}}} */
  const { output } = await call("POST", `${path}/command`, { line });
  if (output) conversation.say("note", output.text).scrollIntoView({ block: "nearest" });
  const prompt = output ? output.prompt : line;
  if (prompt) await call("POST", `${path}/prompt`, { text: prompt });
}

/** @param {string} request */
async function run(request) {
  /** @type {{runId: string}} */
  const { runId } = await call("POST", "runs", { request });
  goTo("run", runId);
}

/** @param {Promise<unknown>} action */
function attempt(action) {
  report();
  void action.catch(report).finally(refreshPanels);
}

composer.onsubmit = (event) => {
  event.preventDefault();
  const typed = text.value;
  text.value = "";
  const sending = event.submitter?.id === "plan" ? run(typed) : send(typed);
  sending.catch(() => (text.value ||= typed));
  attempt(sending);
};
text.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
};
agents.onchange = () => open.session.id && attempt(call("PATCH", pathOf("session"), { agent: agents.value }));
find("stop", HTMLElement).onclick = () => attempt(call("POST", `${pathOf("session")}/cancel`));
const runAction = find("run-action", HTMLButtonElement);
runAction.onclick = () => attempt(call("POST", `${pathOf("run")}/${runAction.value}`));
find("sign-in", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  signIn(find("token", HTMLInputElement).value);
};

async function listAgents() {
  /** @type {{agents: {key: string, name: string, mode: string}[], default: string}} */
  const list = await call("GET", "agents");
  const primary = list.agents.filter((agent) => agent.mode !== "subagent");
  agents.replaceChildren(...primary.map((agent) => new Option(agent.name, agent.key)));
  agents.value = list.default;
}

if (!location.hash.includes("token=")) await listAgents().catch(report);
addEventListener("hashchange", navigate);
navigate();
setInterval(() => document.hidden || refreshPanels(), 3000);
