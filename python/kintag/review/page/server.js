// Asking kintag, and telling the person what came of it.

const STOPPED = "kintag has stopped. Start it again, and open the address that it prints.";

const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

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
  for (const line of [byId("said"), byId("viewer-said")]) {
    line.textContent = line.title = text;
    line.classList.toggle("failed", failed);
  }
}

function showProblems(title, problems) {
  byId("problems-title").textContent = title;
  byId("problems").querySelector("ul").replaceChildren(...problems.map((it) => element("li", it)));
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
      this.show();
    }
  },

  async take(path, body, describe) {
    say("Saving…");
    const { step, photos, problems } = await post(path, body);
    const description = describe(counted(photos, "photo"));
    if (photos) this.list.push({ step, description });
    if (photos) say(`Saved: ${description}.`);
    else say(problems.length ? "Nothing was saved." : "Nothing to change.", problems.length > 0);
    if (problems.length) showProblems("Not everything was saved", problems);
  },

  async takeBack() {
    const last = this.list.at(-1);
    if (!last) return;
    const { photos, problems } = await post("take-back", { step: last.step });
    if (problems.length) {
      say("That was not wholly taken back.", true);
      showProblems("Not everything was taken back", problems);
    } else {
      say(photos ? `Took back: ${last.description}.` : "Those words have been changed since.");
    }
    if (!problems.length || last.hasFailed) this.list.pop();
    last.hasFailed = true;
  },

  show() {
    for (const button of [byId("undo"), byId("viewer-undo")]) {
      button.disabled = !this.list.length;
      button.title = this.list.at(-1)?.description ?? "";
    }
  },
};
