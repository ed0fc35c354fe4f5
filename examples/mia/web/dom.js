// Strings only ever become text nodes, so what a model writes cannot become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * A block of text, in which a diff's changes are coloured.
 * @param {string} text
 */
export function block(text) {
  const element = make("pre", "", text);
  element.tabIndex = 0;
  if (text.startsWith("--- ")) {
    element.replaceChildren();
    for (const line of text.split(/(?<=\n)/)) {
      element.append(make("span", { "+": "added", "-": "removed", "@": "dim" }[line.charAt(0)] ?? "", line));
    }
  }
  return element;
}

/**
 * Redraws `parent` unless it already shows `data`, so that focus and selection survive a refresh.
 * @template T
 * @param {HTMLElement} parent
 * @param {T} data
 * @param {(data: T) => (Node | string)[]} draw
 */
export function redraw(parent, data, draw) {
  const text = JSON.stringify(data);
  if (shown.get(parent) === text) return;
  shown.set(parent, text);
  parent.replaceChildren(...draw(data));
}

/** @type {WeakMap<HTMLElement, string>} */
const shown = new WeakMap();

/** @param {unknown} [error] What went wrong, or nothing to clear the last problem. */
export function report(error = "") {
  find("problem", HTMLElement).textContent = error instanceof Error ? error.message : String(error);
}

/**
 * Runs `work` one at a time. Calls that come meanwhile cause one more run.
 * @param {() => Promise<void>} work It handles its own failures.
 */
export function coalesced(work) {
  let isWanted = false;
  let isRunning = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted) {
      isWanted = false;
      await work();
      await pause(100);
    }
    isRunning = false;
  };
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
