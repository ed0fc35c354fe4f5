// Drives `mia acp` with the protocol's official TypeScript client, as an editor would.
// Arguments: the client's folder, the binary, the project, an MCP server, and a file for the traffic.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import process from "node:process";
import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

const [clientFolder, binary, cwd, mcpServer, traffic] = process.argv.slice(2);
const acp = await import(createRequire(join(clientFolder, "/")).resolve("@agentclientprotocol/sdk"));
const { agent: call, client: handle } = acp.methods;

let updates = [];
let questions = [];
let choice = "allow_once";
const ofKind = (kind) => updates.filter((it) => it.sessionUpdate === kind);
const texts = (kind) => ofKind(kind).map((it) => it.content.text);
const file = (name) => readFileSync(join(cwd, name), "utf8");

/** Each call, with its updates applied. */
const calls = () =>
  ofKind("tool_call").map(({ toolCallId }) => Object.assign({}, ...updates.filter((it) => it.toolCallId === toolCallId)));

/** Starts an agent outside the project, gives it to `work`, and checks that it ends with its input. */
async function withAgent(work) {
  const child = spawn(binary, ["acp"], { cwd: process.env.HOME, stdio: ["pipe", "pipe", "inherit"] });
  const exit = once(child, "exit");
  const output = Readable.toWeb(child.stdout).tee();
  const recorded = (async () => {
    for await (const bytes of output[1]) appendFileSync(traffic, bytes);
  })();
  const editor = acp
    .client({ name: "test" })
    .onNotification(handle.session.update, ({ params }) => void updates.push(params.update))
    .onRequest(handle.session.requestPermission, ({ params }) => {
      questions.push(params.toolCall);
      const { optionId } = params.options.find((option) => option.kind === choice);
      return { outcome: { outcome: "selected", optionId } };
    });
  try {
    return await editor.connectWith(acp.ndJsonStream(Writable.toWeb(child.stdin), output[0]), async (agent) => {
      const greeting = await agent.request(call.initialize, { protocolVersion: acp.PROTOCOL_VERSION });
      assert.equal(greeting.protocolVersion, 1);
      assert.equal(greeting.agentCapabilities.loadSession, true);
      return work(agent);
    });
  } finally {
    child.stdin.end();
    assert.deepEqual(await exit, [0, null]);
    await recorded;
  }
}

async function prompt(agent, sessionId, text) {
  [updates, questions] = [[], []];
  const answer = await agent.request(call.session.prompt, { sessionId, prompt: [{ type: "text", text }] });
  return answer.stopReason;
}

const sessionId = await withAgent(async (agent) => {
  const env = [{ name: "DEMO_TOKEN", value: "the-editors-secret" }];
  const mcpServers = [{ name: "demo", command: mcpServer, args: [], env }];
  const { sessionId, modes } = await agent.request(call.session.new, { cwd, mcpServers });
  const say = (text) => prompt(agent, sessionId, text);
  assert.equal(modes.currentModeId, "build");
  assert.deepEqual(modes.availableModes.map((mode) => mode.id), ["build", "explore", "plan"]);

  // Streaming.
  assert.equal(await say("greet"), "end_turn");
  assert.deepEqual(texts("agent_message_chunk"), ["Hello", ", ", "editor."]);

  // A permission request with a diff: refused, then allowed.
  const diff = { type: "diff", path: join(cwd, "notes.txt"), oldText: "one\ntwo\n", newText: "one\n2\n" };
  choice = "reject_once";
  await say("edit");
  assert.deepEqual([questions[0].kind, questions[0].content[0]], ["edit", diff]);
  assert.deepEqual([calls().at(-1).status, file("notes.txt")], ["failed", diff.oldText]);
  choice = "allow_once";
  await say("edit");
  assert.deepEqual([calls().at(-1).status, file("notes.txt")], ["completed", diff.newText]);
  assert.deepEqual(calls().at(-1).content, [diff]);

  // The editor's MCP server, whose secret stays out of sight.
  await say("environment");
  assert.match(calls()[0].content[0].content.text, /"DEMO_TOKEN": "\[redacted\]"/);

  // A plan.
  assert.equal(await say("/run read notes.txt, then explain the notes"), "end_turn");
  assert.match(questions[0].content[0].content.text, /Explain the notes/);
  assert.deepEqual(
    ofKind("plan").map((plan) => plan.entries.map((entry) => entry.status).join()),
    ["pending,pending", "in_progress,pending", "completed,pending", "completed,in_progress", "completed,completed"],
  );
  assert.equal(calls().filter((it) => it.title.endsWith(": read notes.txt")).length, 2);
  assert.match(texts("agent_message_chunk").join(""), /succeeded\. 2 of 2/);

  // Cancellation, which ends the command.
  const waiting = say("wait");
  while (!JSON.stringify(ofKind("tool_call_update")).includes("ready")) await sleep(20);
  await agent.notify(call.session.cancel, { sessionId });
  assert.equal(await waiting, "cancelled");
  assert.equal(calls()[0].status, "failed");
  assert.equal(existsSync(join(cwd, "finished")), false);

  // A mode change: `plan` may not edit, so nobody is asked.
  await agent.request(call.session.setMode, { sessionId, modeId: "plan" });
  await say("write");
  assert.deepEqual([questions, calls()[0].status, existsSync(join(cwd, "new.txt"))], [[], "failed", false]);
  return sessionId;
});

// Loading, in a new process.
await withAgent(async (agent) => {
  const { sessions } = await agent.request(call.session.list, { cwd });
  assert.deepEqual(sessions.map((it) => [it.sessionId, it.title]), [[sessionId, "greet"]]);
  updates = [];
  const { modes } = await agent.request(call.session.load, { sessionId, cwd, mcpServers: [] });
  assert.equal(modes.currentModeId, "plan");
  const typed = ["greet", "edit", "edit", "environment", "read notes.txt, then explain the notes", "wait", "write"];
  assert.deepEqual(texts("user_message_chunk"), typed);
  assert.equal(texts("agent_message_chunk")[0], "Hello, editor.");
  assert.equal(calls().find((it) => it.kind === "edit" && it.status === "completed").content[0].newText, "one\n2\n");
  await prompt(agent, sessionId, "recall");
  assert.equal(texts("agent_message_chunk").join(""), "You began with: greet");
});
