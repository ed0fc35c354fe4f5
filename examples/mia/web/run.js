// A run's graph. The server says what waits for what and how each task stands; this only lays it out.

/** @import {Run, Task} from "./types.js" */
import { block, find, make, redraw } from "./dom.js";

const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [144, 62, 12, 30];
const SVG = "http://www.w3.org/2000/svg";

const graph = find("graph", HTMLElement);
const status = find("run-status", HTMLElement);
const action = find("run-action", HTMLButtonElement);

/** @type {string | undefined} The task whose details are shown. */
let chosen;

/** @param {Run | undefined} run */
export function draw(run) {
  status.textContent = run?.status.replaceAll("_", " ") ?? "";
  status.dataset.status = run?.status ?? "";
  find("run-title", HTMLElement).textContent = run?.request || run?.plan.overallIntention || "";
  action.hidden = !run || ["succeeded", "undone"].includes(run.status);
  action.value = run?.status === "running" ? "cancel" : "resume";
  action.textContent = action.value === "cancel" ? "Cancel" : "Resume";

  const tasks = run?.plan.stages.flatMap((stage) => stage.tasks) ?? [];
  const hadFocus = graph.contains(document.activeElement);
  const reports = run?.tasks.map((task) => [task.status, task.verified]);
  redraw(graph, [tasks, reports, chosen], () => (run?.graph.length ? [sheet(run, tasks)] : []));
  if (hadFocus) graph.querySelector(/** @type {"button"} */ ("[aria-pressed=true]"))?.focus();

  const index = tasks.findIndex((task) => task.id === chosen);
  const report = run?.tasks[index];
  const details = { task: tasks[index], output: report?.output, error: (report ?? run)?.error };
  redraw(find("task", HTMLElement), details, ({ task, output, error }) => [
    ...(task ? [make("h3", "", task.description || task.id), block(output ?? task.prompt)] : []),
    ...(error ? [make("p", "error", error.message)] : []),
  ]);
  graph.onclick = ({ target }) => {
    const id = target instanceof Element ? target.closest("button")?.value : undefined;
    chosen = id === chosen ? undefined : id;
    draw(run);
  };
}

/**
 * One row for each depth, with a line from each task to those that wait for it.
 * @param {Run} run
 * @param {Task[]} tasks
 */
function sheet(run, tasks) {
  /** @type {number[][]} */
  const rows = [];
  const columns = run.graph.map(({ depth }, index) => (rows[depth] ??= []).push(index) - 1);
  const widest = rows.reduce((most, row) => Math.max(most, row.length), 0);
  const places = run.graph.map(({ depth }, index) => ({
    x: ((widest - rows[depth].length) / 2 + columns[index]) * (WIDTH + GAP_X) + GAP_X / 2,
    y: depth * (HEIGHT + GAP_Y) + 4,
  }));
  const stages = run.plan.stages.flatMap((stage, number) => stage.tasks.map(() => number));

  const lines = document.createElementNS(SVG, "svg");
  const element = make("div", "sheet", lines);
  element.style.width = lines.style.width = `${widest * (WIDTH + GAP_X)}px`;
  element.style.height = lines.style.height = `${rows.length * (HEIGHT + GAP_Y) - GAP_Y + 8}px`;
  run.graph.forEach(({ depth, afterTasks, afterStage }, index) => {
    // A wait for whole stages is drawn from the row above, and from no more of it than can be read.
    const above = afterStage === null ? [] : (rows[depth - 1] ?? []).slice(0, 8);
    for (const other of [...afterTasks, ...above.filter((it) => stages[it] <= (afterStage ?? -1))]) {
      lines.append(line(places[other], places[index], run.tasks[other].status));
    }
    element.append(node(tasks[index], run.tasks[index], places[index]));
  });
  return element;
}

/** @typedef {{x: number, y: number}} Place */

/**
 * @param {Place} from
 * @param {Place} to
 * @param {string} statusOfFirst
 */
function line(from, to, statusOfFirst) {
  const [x1, y1, x2, y2] = [from.x + WIDTH / 2, from.y + HEIGHT, to.x + WIDTH / 2, to.y];
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", `M${x1} ${y1} C${x1} ${y1 + GAP_Y * 0.7} ${x2} ${y2 - GAP_Y * 0.7} ${x2} ${y2}`);
  path.dataset.status = statusOfFirst === "succeeded" ? "succeeded" : "pending";
  return path;
}

/**
 * @param {Task} task
 * @param {Run["tasks"][number]} report
 * @param {Place} place
 */
function node(task, report, { x, y }) {
  const state = [report.verified ? "verified" : report.status, task.agentCommand].filter(Boolean).join(" · ");
  const element = make("button", "node", make("span", "", task.description || task.id), make("small", "", state));
  element.value = task.id;
  element.dataset.status = report.status;
  element.ariaPressed = String(task.id === chosen);
  Object.assign(element.style, { left: `${x}px`, top: `${y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` });
  return element;
}
