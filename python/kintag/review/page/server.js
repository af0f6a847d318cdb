// Asking kintag, and telling the person what came of it.

const STOPPED = "kintag has stopped. Start it again, and open the address that it prints.";

async function answerTo(path, options) {
  const response = await fetch(path, options).catch(() => Promise.reject(new Error(STOPPED)));
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const get = (path, query = {}) => answerTo(`${path}?${new URLSearchParams(query)}`);
const post = (path, body) =>
  answerTo(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

function say(text, failed = false) {
  for (const line of document.querySelectorAll(".said")) {
    line.textContent = line.title = text;
    line.classList.toggle("failed", failed);
  }
}

// A step's problems open nothing. The first is told, and `listProblems` has them all.
function sayProblems(outcome, problems) {
  const more = problems.length > 1 ? ` (and ${counted(problems.length - 1, "more problem")})` : "";
  say(`${outcome}: ${problems[0]}${more}`, true);
}

async function listProblems() {
  const { problems } = await get("problems");
  const list = byId("problems").querySelector("ul");
  list.replaceChildren();
  for (const problem of problems.toReversed()) list.append(element("li", problem));
  byId("problems-title").textContent = counted(problems.length, "problem");
  byId("problems").showModal();
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  say(event.reason.message, true);
});

// A photo's revision counts how often another has taken its name. A decision names the revisions
// that were on the screen, so that kintag can refuse one that was made on an outdated picture.
const pictures = {
  revisions: {},

  show(image, size, photo) {
    Object.assign(image.dataset, { size, photo });
    image.src = `${size}/${photo}?revision=${this.revisions[photo] ?? 0}`;
    return image;
  },

  update(revisions) {
    const before = this.revisions;
    this.revisions = { ...before, ...revisions };
    for (const image of document.querySelectorAll("img[data-photo]")) {
      const { size, photo } = image.dataset;
      if (this.revisions[photo] !== before[photo]) this.show(image, size, photo);
    }
  },
};

// This tab's steps, which outlast a reload. Another tab takes back only its own.
const steps = {
  list: JSON.parse(sessionStorage.getItem(location.pathname)) ?? [],
  isBusy: false,

  // A key that comes while a step is under way is dropped: it would meet photos not yet seen.
  async run(action) {
    if (this.isBusy) return say("That came while the last step was being saved, and was not done.");
    document.body.ariaBusy = this.isBusy = true;
    try {
      await action();
    } finally {
      document.body.ariaBusy = this.isBusy = false;
      sessionStorage.setItem(location.pathname, JSON.stringify(this.list));
      this.showButtons();
    }
  },

  async take(path, body, describe) {
    say("Saving…");
    const { step, photos, problems } = await post(path, body);
    const description = describe(counted(photos, "photo"));
    if (photos) this.list.push({ step, description });
    if (problems.length) sayProblems(photos ? `Saved only ${description}` : "Nothing was saved", problems);
    else say(photos ? `Saved: ${description}.` : "Nothing to change.");
  },

  async takeBack() {
    const last = this.list.at(-1);
    if (!last) return;
    const { photos, problems } = await post("take-back", { step: last.step });
    if (problems.length) sayProblems("That was not wholly taken back", problems);
    else say(photos ? `Took back: ${last.description}.` : "Those words have been changed since.");
    if (!problems.length || last.hasFailed) this.list.pop();
    last.hasFailed = true;
  },

  showButtons() {
    for (const button of document.querySelectorAll(".takes-back")) {
      button.disabled = !this.list.length;
      button.title = this.list.at(-1)?.description ?? "";
    }
  },
};
