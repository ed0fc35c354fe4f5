// What waits for an answer, in any session or run.

/** @import {Approval, Permission} from "./types.js" */
import { call } from "./api.js";
import { block, find, make, report } from "./dom.js";

/** @typedef {[label: string, answer: (typed: string) => object]} Choice */
/** @typedef {{title: string, body: Node[], choices: Choice[], hint?: string}} Content */

const panel = find("approvals", HTMLElement);

/**
 * A card stays as it is for as long as its approval waits, with whatever was typed in it.
 * @param {Approval[]} approvals
 * @param {(stream: string) => string | undefined} elsewhere The title of a stream that is not open.
 */
export function draw(approvals, elsewhere) {
  const waiting = new Set(approvals.map((approval) => approval.approvalId));
  for (const old of [...panel.children]) {
    if (!waiting.delete(old.id)) old.remove();
  }
  for (const approval of approvals) {
    if (waiting.has(approval.approvalId)) panel.append(card(approval, elsewhere(approval.stream)));
  }
}

/**
 * @param {Approval} approval
 * @param {string | undefined} origin
 */
function card(approval, origin) {
  const { title, body, choices, hint } = content(approval);
  const input = make("input", "");
  input.placeholder = input.ariaLabel = hint ?? "";
  const buttons = choices.map(([label, answer], index) => {
    const button = make("button", index === 0 ? "primary" : "", label);
    button.onclick = async () => {
      element.inert = true;
      await call("POST", `approvals/${approval.approvalId}`, answer(input.value)).catch((error) => {
        element.inert = false;
        report(error);
      });
    };
    return button;
  });
  const element = make("div", "approval", make("h3", "", title));
  if (origin) element.append(make("p", "note", `In: ${origin}`));
  element.append(...body, make("div", "row", ...buttons, ...(hint ? [input] : [])));
  element.id = approval.approvalId;
  reveal(element);
  return element;
}

/**
 * Spells out the characters that hide or reorder text, so that a card reads as what will run.
 * @param {Node} node
 */
function reveal(node) {
  if (node instanceof Text) {
    const spelled = (/** @type {string} */ it) => `\\u{${it.codePointAt(0)?.toString(16)}}`;
    node.data = node.data.replace(/[\p{Cf}\p{Zl}\p{Zp}]|(?!\r\n)[^\P{Cc}\n\t]/gu, spelled);
  }
  node.childNodes.forEach(reveal);
}

/** @type {Choice[1]} */
const yes = () => ({ answer: "yes" });
/** @type {Choice[1]} */
const no = (feedback) => ({ answer: "no", feedback });

/**
 * @param {Approval} approval
 * @returns {Content}
 */
function content(approval) {
  switch (approval.kind) {
    case "permission":
      return permission(approval.permission);
    case "question": {
      const { text, choices } = approval.question;
      /** @type {(text: string) => object} */
      const answer = (text) => ({ answer: "text", text });
      /** @type {Choice[]} */
      const offered = choices.map((choice) => [choice, () => answer(choice)]);
      return { title: text, body: [], choices: [...offered, ["Answer", answer], ["Skip", no]], hint: "Your answer" };
    }
    case "plan": {
      const steps = make("ol", "");
      for (const task of approval.plan.stages.flatMap((stage) => stage.tasks)) {
        const summary = make("summary", "", task.description || task.id);
        steps.append(make("li", "", make("details", "", summary, block(task.prompt))));
      }
      const commands = approval.commands.map((it) => `$ ${it.command}  (${it.decision?.action ?? "unknown"})`);
      /** @type {Node[]} */
      const body = [steps];
      if (commands.length > 0) body.push(block(commands.join("\n")));
      if (approval.problem) body.push(make("p", "error", approval.problem.message));
      /** @type {Choice[]} */
      const choices = [["Approve", yes], ["Decline", no]];
      return { title: "Run this plan?", body, choices, hint: "Or decline with what to change" };
    }
    case "pause":
      return { title: `May the run ${approval.description}?`, body: [], choices: [["Yes", yes], ["No", no]] };
  }
}

/**
 * @param {Permission} asked
 * @returns {Content}
 */
function permission({ agent, call, label, preview, patterns }) {
  // The label is cut short, so the whole call is shown unless its diff says it all.
  const whole = preview?.startsWith("--- ") ? [] : [JSON.stringify(call.arguments, null, 2)];
  /** @type {Node[]} */
  const body = [...whole, ...(preview ? [preview] : [])].map(block);
  /** @type {Choice[]} */
  const choices = [["Allow", yes], ["Deny", no]];
  if (patterns.length > 0) {
    const covered = patterns.map((it) => `${it.permission} ${it.pattern}`).join(", ");
    body.push(make("p", "note", `“Always” lasts for this session or run, and covers: ${covered}`));
    choices.splice(1, 0, ["Always", () => ({ answer: "always_in_session" })]);
  }
  return { title: `${agent} asks: ${label.title}`, body, choices, hint: "Or deny with a reason" };
}
