// Text from a session reaches the page only as text nodes and titles, never as markup.

const find = (selector, within = document) => within.querySelector(selector);

/** These would hide, or reorder the text around them, so they are shown and not obeyed. */
const CONTROLS = /[\0-\x08\v\f\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069]|\r(?=.)/g;
const harmless = (text) => text.replace(CONTROLS, (it) => `<U+${it.charCodeAt().toString(16).toUpperCase().padStart(4, "0")}>`);

/** `make("b.faint", "text", child)`. Children that are absent are left out. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child) element.append(typeof child === "string" ? harmless(child) : child);
  }
  return element;
}

/** Gives `parent` these children. What is equal stays, so that a selection or a scroll survives. */
function update(parent, ...children) {
  const [old, wanted] = [[...parent.childNodes], [...make("div", children).childNodes]];
  wanted.forEach((fresh, index) => {
    if (!old[index]) parent.append(fresh);
    else if (old[index].isEqualNode(fresh)) return;
    else if (old[index].cloneNode().isEqualNode(fresh.cloneNode())) update(old[index], [...fresh.childNodes]);
    else old[index].replaceWith(fresh);
  });
  old.slice(wanted.length).forEach((node) => node.remove());
}

/** With no text, hides the element. */
function write(element, text) {
  element.hidden = !text;
  update(element, text);
}

const RING = "M1 8a7 7 0 1 0 14 0A7 7 0 1 0 1 8";
const SHAPES = {
  running: `${RING}M6.5 5.2v5.6L11 8z`,
  done: `${RING}M4.8 8.2l2.2 2.3 4.2-4.8`,
  unproven: `${RING}M5 8h6`,
  queued: `${RING}M8 4.2V8l2.6 1.6`,
  question: `${RING}M6 6.3a2 2 0 1 1 3 1.7c-.7.4-1 .7-1 1.3M8 11.7v.1`,
  limit: "M1 8h10M7 4l4 4-4 4M14.5 2v12",
  stalled: "M8 1.5l7.2 12.8H.8zM5.8 10.6h4.4",
  paused: "M5.2 2.5v11M10.8 2.5v11",
  failed: "M5 1h6l4 4v6l-4 4H5l-4-4V5zM5.6 5.6l4.8 4.8M10.4 5.6l-4.8 4.8",
  dropped: `${RING}M3.2 12.8l9.6-9.6`,
  pass: "M2.5 8.5l4 4 7-9",
  fail: "M3.5 3.5l9 9M12.5 3.5l-9 9",
  unknown: "M5 5.5a3 3 0 1 1 4.5 2.6C8.5 8.7 8 9 8 10.5M8 14v.1",
  open: "M3 3h10v10H3z",
  copy: "M5.5 5.5h9v9h-9zM2 10.5V2h8.5",
};

function icon(shape) {
  const element = find("#icon").content.firstElementChild.cloneNode(true);
  element.classList.add(shape);
  element.firstElementChild.setAttribute("d", SHAPES[shape]);
  return element;
}
