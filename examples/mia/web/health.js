// The health panel: the server's snapshot, as it is.

/** @import {Health} from "./types.js" */
import { find, make, redraw } from "./dom.js";

/** @param {Health | undefined} health Nothing, if the server does not answer. */
export function draw(health) {
  redraw(find("figures", HTMLElement), health ?? null, () => {
    if (!health) return [figure("Server", "unreachable")];
    const figures = [
      figure("Server", "connected"),
      figure("Working", health.working.length),
      figure("Approvals", health.approvals),
    ];
    if (!health.governance) return figures;
    const { health: standing, mode, problems, session } = health.governance;
    figures.push(figure("Standing", standing), figure("Gate", mode));
    if (session) {
      const { stage, jobs, pruning } = session;
      figures.push(figure("Stage", stage), figure("Jobs", jobs.running), figure("Messages", pruning.messages));
    }
    const gated = session?.gateEvents.at(-1);
    if (gated) figures.push(figure("Last decision", `${gated.action}, ${gated.level}: ${gated.reason}`, "wide"));
    if (problems.length > 0) figures.push(figure("Problems", problems.join("\n"), "wide"));
    return figures;
  });
}

/**
 * @param {string} name
 * @param {string | number} value
 * @param {"" | "wide"} [width]
 */
function figure(name, value, width = "") {
  return make("div", width, make("dt", "", name), make("dd", "", String(value)));
}
