"use strict";

// What the pages of `report` and `review` share. Users' text is only ever set as text.

const MOST_COMPLETIONS = 6;

const byId = (id) => document.getElementById(id);
const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);
const keyOf = (word) => word.normalize("NFC").toLowerCase();
const percent = (share) => `${Math.round(100 * share)}%`;
const wordsIn = (text) =>
  text.split(";").map((word) => word.trim().replace(/\s+/g, " ")).filter(Boolean);

function element(tag, text = "") {
  const node = document.createElement(tag);
  node.textContent = text;
  return node;
}

// The words that hold `typed`, best first. `rex` is as good a match for `Pets|Rex` as for `Rex`.
function matching(words, typed) {
  const wanted = keyOf(typed.trim());
  const [same, sameLastLevel, starting, others] = [[], [], [], []];
  for (const word of words) {
    const key = keyOf(word);
    if (!key.includes(wanted)) continue;
    const lastLevel = key.slice(key.lastIndexOf("|") + 1);
    if (key === wanted) same.push(word);
    else if (lastLevel === wanted) sameLastLevel.push(word);
    else if (key.startsWith(wanted) || lastLevel.startsWith(wanted)) starting.push(word);
    else others.push(word);
  }
  return [...same, ...sameLastLevel, ...starting, ...others];
}

// Offers known words for what follows the last semicolon. Tab and the arrows take them.
function complete(input, knownWords) {
  const list = input.parentNode.appendChild(element("ul"));
  let [earlier, offers, at] = ["", [], -1];
  const close = () => {
    offers = [];
    list.replaceChildren();
    input.ariaExpanded = false;
  };
  const take = (index) => {
    at = (index + offers.length) % offers.length;
    input.value = earlier + offers[at];
    [...list.children].forEach((item, each) => (item.ariaSelected = each === at));
  };
  const offer = (word, index) => {
    const item = Object.assign(element("li", word), { role: "option" });
    item.addEventListener("mousedown", (event) => {
      event.preventDefault();
      take(index);
      close();
    });
    return item;
  };
  list.role = "listbox";
  Object.assign(input, { role: "combobox", autocomplete: "off", ariaExpanded: false });
  input.addEventListener("blur", close);
  input.addEventListener("input", () => {
    const [, before, typed] = input.value.match(/^(.*;\s*)?(.*)$/s);
    [earlier, at] = [before ?? "", -1];
    offers = typed.trim() ? matching(knownWords(), typed).slice(0, MOST_COMPLETIONS) : [];
    list.replaceChildren(...offers.map(offer));
    input.ariaExpanded = offers.length > 0;
  });
  input.addEventListener("keydown", (event) => {
    if (!offers.length || event.isComposing) return;
    if (event.key === "ArrowDown" || (event.key === "Tab" && at < 0)) take(at + 1);
    else if (event.key === "ArrowUp") take(Math.max(at, 0) - 1);
    else return event.key === "Enter" && close();
    event.preventDefault();
  });
}
