// The page's buttons and keys, and its start.

function wireButtons(page) {
  const actions = {
    menu: () => (byId("menu").ariaExpanded = byId("menu").ariaExpanded !== "true"),
    help: () => byId("keys").showModal(),
    all: () => page.open({}),
    refresh: () => page.refreshIfStale(),
    yes: () => page.judgeChosen("confirmed"),
    no: () => page.judgeChosen("rejected"),
    clear: () => page.judgeChosen("candidates"),
    open: () => page.viewer.open(),
    like: () => page.openSimilar(),
    "viewer-like": () => page.openSimilar(),
    write: () => page.writing.open(),
    troubles: listProblems,
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  for (const button of document.querySelectorAll(".takes-back")) {
    button.addEventListener("click", () => page.takeBack());
  }
  for (const button of document.querySelectorAll(".closes")) {
    button.addEventListener("click", () => button.closest("dialog").close());
  }
  for (const tab of byId("tabs").children) {
    tab.addEventListener("click", () => page.openWord(page.view.word, tab.value));
  }
  for (const dialog of [byId("viewer"), byId("writing")]) {
    dialog.addEventListener("close", () => steps.isBusy || page.refreshIfStale());
  }
  byId("searching").addEventListener("submit", (event) => {
    event.preventDefault();
    const text = byId("search").value.trim();
    page.open(text ? { text } : {});
  });
}

function wireAddingWords(page) {
  complete(byId("given"), () => page.tree.words);
  byId("give").addEventListener("click", () => {
    byId("giving-title").textContent = `Add a word to ${counted(page.grid.chosenPhotos.length, "photo")}`;
    byId("given").value = "";
    byId("giving").showModal();
  });
  byId("giving").addEventListener("submit", (event) => {
    event.preventDefault();
    const words = wordsIn(byId("given").value);
    byId("giving").close();
    if (words.length) page.decide(page.grid.chosenPhotos, words, "confirmed");
  });
}

// A key does what its button does, and so nothing while that is hidden or disabled.
const press = (id) => () => byId(id).hidden || byId(id).click();

function keysOfGrid(page) {
  const { grid, tree } = page;
  const isWaiting = ({ guesses }) => guesses > 0;
  const openTab = (tab) => () => page.openWord(page.view.word, tab);
  return {
    " ": () => grid.toggleTile(),
    a: () => grid.selectUpToCursor(),
    h: () => grid.toggleSection(),
    ",": () => grid.moveBySection(-1),
    ".": () => grid.moveBySection(1),
    escape: () => grid.selectNothing(),
    enter: press("open"),
    y: press("yes"),
    n: press("no"),
    x: press("clear"),
    t: press("give"),
    s: press("like"),
    u: press("undo"),
    w: press("write"),
    p: press("all"),
    r: press("refresh"),
    "?": press("help"),
    "[": () => page.openWord(tree.besideCurrent(-1)),
    "]": () => page.openWord(tree.besideCurrent(1)),
    "{": () => page.openWord(tree.besideCurrent(-1, isWaiting)),
    "}": () => page.openWord(tree.besideCurrent(1, isWaiting)),
    1: openTab("candidates"),
    2: openTab("confirmed"),
    3: openTab("rejected"),
    4: openTab("written"),
    f: () => byId("filters").querySelector(":enabled:not([hidden])").focus(),
    "/": () => byId("search").select(),
    g: () => {
      byId("menu").ariaExpanded = true;
      byId("find").select();
    },
  };
}

function keysOfViewer({ viewer }) {
  return {
    arrowleft: press("previous"),
    arrowright: press("next"),
    arrowup: () => viewer.moveAmongWords(-1),
    arrowdown: () => viewer.moveAmongWords(1),
    y: () => viewer.judge("confirmed"),
    n: () => viewer.judge("rejected"),
    x: () => viewer.judge("candidates"),
    t: () => byId("typed").focus(),
    l: press("where"),
    s: press("like"),
    u: press("undo"),
  };
}

function keysOfWriting(page) {
  const { writing } = page;
  return {
    arrowleft: () => writing.moveFocus(0, -1),
    arrowright: () => writing.moveFocus(0, 1),
    arrowup: () => writing.moveFocus(-1, 0),
    arrowdown: () => writing.moveFocus(1, 0),
    y: () => writing.judgeFocused("confirmed"),
    n: () => writing.judgeFocused("rejected"),
    " ": () => writing.toggleFocusedWord(),
    enter: press("confirm-write"),
    u: () => page.takeBack(),
  };
}

// Whether the element with the focus has a use of its own for a key.
function isForElement(target, key) {
  if (target.matches("[type=range]")) return key === "arrowleft" || key === "arrowright";
  if (target.matches("[type=checkbox]")) return key === " ";
  if (target.matches("button:not(.guess)")) return key === "enter" || key === " ";
  return false;
}

function wireKeys(page) {
  const [inGrid, inViewer, inWriting] = [keysOfGrid(page), keysOfViewer(page), keysOfWriting(page)];
  addEventListener("keydown", (event) => {
    const isCommand = (event.ctrlKey && !event.altKey) || event.metaKey; // AltGr is neither.
    const key = isCommand ? event.key === "z" && "u" : event.key?.toLowerCase();
    if (!key || document.querySelector(".sheet[open]:not(#writing)")) return;
    if (isForElement(event.target, key)) return;

    let action;
    if (event.target.matches("[type=text], [type=search], select")) {
      const home = page.viewer.isOpen ? page.viewer.dialog : byId("scroller");
      if (key === "escape") action = () => home.focus();
    } else if (page.writing.isOpen) {
      action = inWriting[key];
    } else if (page.viewer.isOpen) {
      action = inViewer[key];
    } else if (page.grid.moveByKey(event)) {
      action = () => byId("scroller").focus();
    } else {
      action = inGrid[key];
    }
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || key.startsWith("arrow")) action(); // A key held down decides once.
  });
}

get("folder").then((folder) => {
  const page = new Page(folder);
  wireButtons(page);
  wireAddingWords(page);
  wireKeys(page);
  byId("scroller").focus();
  page.poll();
});
