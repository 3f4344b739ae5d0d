// Builds the page from nodes and never from markup, so an entry's text can only ever be text.

export const $ = (selector) => document.querySelector(selector);

const real = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("li.row.selected", {onclick}, "text", node)`. The properties may be left out. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...real(children));
  return element;
}

export const fill = (selector, ...children) => $(selector).replaceChildren(...real(children));

export const number = (value) => value.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  if (seconds < 60) return "< 1 min";
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86400 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}
