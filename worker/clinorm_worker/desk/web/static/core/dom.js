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
