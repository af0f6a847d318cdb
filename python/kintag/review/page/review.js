// The page as a whole: what the grid shows, the actions on it, and their keys.

const POLL_MILLISECONDS = 1000;
const NOTHING_TO_SHOW = {
  candidates: "There is no photo to judge for this word.",
  confirmed: "No photo has this word yet.",
  rejected: "You have not rejected this word for any photo.",
};

class Page {
  // One of {}, for all photos; {word, tab}; {text}; and {like}.
  view = {};
  #isChosen = false; // Whether the person has said what to show.
  #isStale = false;
  #status = {};
  #wanted = null; // The view whose ranking is on its way.
  #requests = 0;

  constructor(folder) {
    this.folder = folder;
    pictures.update(folder.revisions);
    this.grid = new Grid(folder.photos, {
      changed: () => this.#showActions(),
      opened: () => this.viewer.open(),
    });
    this.list = new WordList({ opened: (word) => this.openWord(word) });
    this.viewer = new Viewer(this.grid, {
      knownWords: () => this.list.words,
      decide: (...decision) => this.decide(...decision),
    });
    document.title = `${folder.name} · kintag`;
    byId("folder").textContent = folder.name;
    byId("total").textContent = folder.photos.length.toLocaleString("en");
    say(`Each decision is written at once into ${folder.target}.`);
    steps.show();
  }

  openWord(word, tab = "candidates") {
    return word === undefined ? undefined : this.open({ word, tab });
  }

  open(view) {
    this.#isChosen = true;
    byId("menu").ariaExpanded = false;
    byId("scroller").focus();
    return this.rank(view);
  }

  // The view changes together with its photos, so a key never judges one word on another's.
  async rank(view = this.view, cursor = -1, isStillWanted = () => true) {
    const request = ++this.#requests;
    this.#wanted = view;
    const ranking = await this.#ranking(view).finally(() => {
      if (request === this.#requests) this.#wanted = null;
    });
    if (request !== this.#requests || !isStillWanted()) return;
    if (view !== this.view) this.list.mark(view.word);
    if (view !== this.view && !view.text) byId("search").value = "";
    this.view = view;
    this.grid.show(ranking, cursor);
    this.#setStale(false);
    this.#showHeading();
    this.#countWords();
  }

  async #ranking({ word, tab, text, like }) {
    if (word) return get(`word/${tab}`, { word });
    if (text) return get("search", { text });
    if (like !== undefined) return get(`like/${like}`);
    return { photos: [...this.folder.photos.keys()], percents: null };
  }

  decide(photos, words, verdict) {
    const done = { confirmed: "given to", rejected: "rejected for", candidates: "undecided for" };
    const describe = (count) => `${words.map((it) => `“${it}”`).join(", ")} ${done[verdict]} ${count}`;
    const decision = { photos, words, verdict, revisions: pictures.revisions };
    return this.#change(() => steps.take("decide", decision, describe));
  }

  judge(verdict) {
    const photos = this.grid.chosen;
    if (this.view.word && photos.length) return this.decide(photos, [this.view.word], verdict);
  }

  takeBack() {
    return this.#change(() => steps.takeBack());
  }

  write(percent) {
    return this.#change(() => steps.take("write", { percent }, (count) => `guesses for ${count}`));
  }

  showSimilar() {
    if (this.grid.cursor < 0) return;
    this.viewer.dialog.close();
    return this.open({ like: this.grid.photos[this.grid.cursor] });
  }

  #change(step) {
    return steps.run(async () => {
      await step();
      const first = [...this.grid.selected].reduce((a, b) => Math.min(a, b), this.grid.cursor);
      if (this.viewer.isOpen) this.#setStale(true);
      const view = this.#wanted ?? this.view;
      await (this.viewer.isOpen ? this.viewer.refresh() : this.rank(view, view === this.view ? first : -1));
      const { version, revisions } = await get("status");
      this.#status.version = version;
      pictures.update(revisions);
    });
  }

  // Photos never move under someone who is at work on them: a button offers the new order.
  async poll() {
    try {
      const [before, status] = [this.#status, await get("status")];
      if (steps.isBusy) status.version = before.version;
      this.#status = status;
      this.#showStatus();
      pictures.update(status.revisions);
      if (status.version === before.version && !status.stage === !before.stage) return;
      await this.#countWords();
      const isIdle = () => this.grid.isUntouched && !steps.isBusy;
      const best = this.list.mostGuessed;
      if (!this.#isChosen && best?.guesses && isIdle() && !this.#wanted) {
        await this.rank({ word: best.word, tab: "candidates" }, -1, isIdle);
        this.#isChosen = true;
      } else if (Object.keys(this.view).length && !steps.isBusy) {
        this.#setStale(true);
        if (isIdle() && !this.#wanted) await this.rank(this.view, -1, isIdle);
      }
    } catch (error) {
      say(error.message, true);
    } finally {
      setTimeout(() => this.poll(), POLL_MILLISECONDS);
    }
  }

  async #countWords() {
    this.list.show((await get("words")).words);
    this.#showHeading();
  }

  rankIfStale() {
    if (this.#isStale) return this.rank(this.view, this.grid.cursor);
  }

  #setStale(isStale) {
    this.#isStale = isStale && Object.keys(this.view).length > 0;
    byId("refresh").hidden = !this.#isStale || this.grid.isUntouched;
  }

  #showHeading() {
    const { word, tab, text, like } = this.view;
    const summary = word && this.list.summaryOf(word);
    const [title, about] = word ? [summary?.word ?? word, summary ? outlook(summary) : ""]
      : text ? [text, "The best matches come first."]
      : like !== undefined ? [`Like ${this.folder.photos[like]}`, "The most alike come first."]
      : ["All photos", "Open a photo to judge its words, or select several and add a word."];
    byId("title").textContent = title;
    byId("about").textContent = about;
    byId("all").ariaCurrent = !Object.keys(this.view).length;
    byId("tabs").hidden = !word;
    for (const button of byId("tabs").children) {
      button.ariaPressed = button.value === tab;
      if (button.firstElementChild) button.firstElementChild.textContent = summary?.[button.value] ?? 0;
    }
    const isWaiting = this.#status.stage && (!tab || tab === "candidates");
    byId("empty").hidden = this.grid.photos.length > 0;
    byId("empty").textContent = isWaiting
      ? "Photos appear here as they are encoded."
      : (NOTHING_TO_SHOW[tab] ?? "No photo could be encoded.");
  }

  #showActions() {
    const { tab } = this.view;
    const count = this.grid.selected.size || Number(this.grid.cursor >= 0);
    byId("chosen").textContent = count
      ? `${counted(count, "photo")} selected`
      : "Select with a click or the arrows; Shift takes a range.";
    for (const [id, verdict] of [["yes", "confirmed"], ["no", "rejected"], ["clear", "candidates"]]) {
      byId(id).hidden = !tab || tab === verdict;
    }
    for (const button of byId("actions").querySelectorAll("button")) button.disabled = !count;
  }

  #showStatus() {
    const { stage, failure, problem_count: problems } = this.#status;
    const [name, done, total] = stage ?? [];
    const figures = total ? ` ${done.toLocaleString("en")} of ${total.toLocaleString("en")}` : "";
    byId("stage").textContent = stage ? name + figures : failure ? "Guessing has stopped" : "";
    Object.assign(byId("progress"), { hidden: !stage, max: total || 1, value: done ?? 0 });
    byId("troubles").hidden = !problems;
    byId("troubles").textContent = counted(problems, "problem");
    if (failure) say(failure, true);
  }

  listProblems() {
    showProblems("What could not be read", this.#status.problems);
  }
}

// The two questions that the page asks: which word to add, and how precise guesses must be.

function wireGiving(page) {
  complete(byId("given"), () => page.list.words);
  byId("give").addEventListener("click", () => {
    byId("giving-title").textContent = `Add a word to ${counted(page.grid.chosen.length, "photo")}`;
    byId("given").value = "";
    byId("giving").showModal();
  });
  byId("giving").addEventListener("submit", (event) => {
    event.preventDefault();
    const words = wordsIn(byId("given").value);
    byId("giving").close();
    if (words.length) page.decide(page.grid.chosen, words, "confirmed");
  });
}

function wireWriting(page) {
  const slider = byId("precision");
  const plan = async () => {
    const asked = slider.value;
    byId("confirm-write").disabled = true;
    const { photos, guesses } = await get("remaining", { precision: asked / 100 });
    if (asked !== slider.value) return;
    byId("confirm-write").disabled = !guesses;
    byId("plan").textContent = guesses
      ? `${counted(guesses, "guess", "guesses")} for ${counted(photos, "photo")} will go into ${page.folder.target}.`
      : "No guess that is still unwritten is as sure as that.";
  };
  const showShare = () => (byId("share").value = `${slider.value}%`);
  slider.addEventListener("input", showShare);
  slider.addEventListener("change", plan);
  byId("write").addEventListener("click", () => {
    byId("writing").showModal();
    showShare();
    plan();
  });
  byId("writing").addEventListener("submit", (event) => {
    event.preventDefault();
    byId("writing").close();
    page.write(slider.valueAsNumber);
  });
}

function wireButtons(page) {
  const actions = {
    menu: () => (byId("menu").ariaExpanded = byId("menu").ariaExpanded !== "true"),
    help: () => byId("keys").showModal(),
    all: () => page.open({}),
    refresh: () => page.rankIfStale(),
    yes: () => page.judge("confirmed"),
    no: () => page.judge("rejected"),
    clear: () => page.judge("candidates"),
    open: () => page.viewer.open(),
    like: () => page.showSimilar(),
    "viewer-like": () => page.showSimilar(),
    undo: () => page.takeBack(),
    "viewer-undo": () => page.takeBack(),
    troubles: () => page.listProblems(),
  };
  for (const id in actions) byId(id).addEventListener("click", actions[id]);
  for (const tab of byId("tabs").children) {
    tab.addEventListener("click", () => page.openWord(page.view.word, tab.value));
  }
  for (const button of document.querySelectorAll(".closes")) {
    button.addEventListener("click", () => button.closest("dialog").close());
  }
  byId("viewer").addEventListener("close", () => page.view.word && page.rankIfStale());
  byId("searching").addEventListener("submit", (event) => {
    event.preventDefault();
    const text = byId("search").value.trim();
    page.open(text ? { text } : {});
  });
}

function wireKeys(page) {
  const { grid, list, viewer } = page;
  const press = (id) => () => !byId(id).hidden && byId(id).click();
  const inViewer = {
    arrowleft: press("previous"),
    arrowright: press("next"),
    arrowup: () => viewer.step(-1),
    arrowdown: () => viewer.step(1),
    y: () => viewer.judge("confirmed"),
    n: () => viewer.judge("rejected"),
    x: () => viewer.judge("candidates"),
    t: () => byId("typed").focus(),
    l: press("where"),
    s: press("like"),
    u: press("undo"),
  };
  const buttons = { y: "yes", n: "no", x: "clear", t: "give", s: "like", enter: "open" };
  Object.assign(buttons, { u: "undo", w: "write", p: "all", r: "refresh", "?": "help" });
  const inGrid = {
    ...Object.fromEntries(Object.entries(buttons).map(([key, id]) => [key, press(id)])),
    " ": () => grid.toggle(),
    a: () => grid.selectUpToCursor(),
    escape: () => grid.release(),
    "[": () => page.openWord(list.besideCurrent(-1)),
    "]": () => page.openWord(list.besideCurrent(1)),
    1: () => page.openWord(page.view.word, "candidates"),
    2: () => page.openWord(page.view.word, "confirmed"),
    3: () => page.openWord(page.view.word, "rejected"),
    "/": () => byId("search").select(),
    g: () => {
      byId("menu").ariaExpanded = true;
      byId("find").select();
    },
  };
  addEventListener("keydown", (event) => {
    const isCommand = (event.ctrlKey && !event.altKey) || event.metaKey; // AltGr is neither.
    const key = isCommand ? event.key === "z" && "u" : event.key?.toLowerCase();
    if (!key || document.querySelector(".sheet[open]")) return;
    if (event.target.matches("input")) {
      if (key !== "escape") return;
      (viewer.isOpen ? viewer.dialog : byId("scroller")).focus();
    } else if (event.target.matches("button") && (key === "enter" || key === " ")) {
      return;
    } else if (!viewer.isOpen && grid.move(event)) {
      byId("scroller").focus();
    } else {
      const action = (viewer.isOpen ? inViewer : inGrid)[key];
      if (!action) return;
      if (!event.repeat || key.startsWith("arrow")) action(); // A key held down decides once.
    }
    event.preventDefault();
  });
}

get("folder").then(async (folder) => {
  const page = new Page(folder);
  [wireGiving, wireWriting, wireButtons, wireKeys].forEach((wire) => wire(page));
  byId("scroller").focus();
  await page.rank();
  page.poll();
});
