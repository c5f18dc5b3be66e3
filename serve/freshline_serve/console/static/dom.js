// Building elements. A string only ever becomes a text node, so nothing in a document can turn into markup.

/** `h("a.button.quiet", {href, onclick}, ...children)`. The attributes are optional; null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // Through the object model, since the content security policy refuses a style attribute.
    else if (name === "style") Object.assign(element.style, value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity).filter(isPresent)) element.append(child);
  return element;
}

let lastId = 0;
export const newId = () => `element-${++lastId}`;

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}
