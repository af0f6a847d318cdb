// What the page says around the grid: its title, its tabs, and why it is empty.

const KINDS_OF_SEARCH = {
  date: { made: "Searched by date.", offer: "date" },
  words: { made: "Searched by keyword, with the best matches first.", offer: "keyword" },
  folder: { made: "Searched by folder name.", offer: "folder name" },
  file: { made: "Searched by file name.", offer: "file name" },
  place: { made: "Searched by the town of each trip.", offer: "place" },
  description: { made: "Searched by description, with the best matches first.", offer: "description" },
};
const NOTHING_TO_SHOW = {
  candidates: "There is no photo to judge for this word.",
  confirmed: "No photo has this word yet.",
  rejected: "You have not rejected this word for any photo.",
  written: "This word has not been written as a guess.",
};

function showHeading({ view, listing, summary, names, isFiltered, isLoading, onSearch }) {
  const { word, tab, text, like } = view;
  const count = counted(listing.photos.length, "photo");
  const [title, above, about] = [byId("title"), byId("above"), byId("about")];
  above.textContent = "";
  if (word) {
    showWord(title.parentNode, summary?.word ?? word);
    about.textContent = summary ? outlook(summary) : "";
  } else if (text) {
    title.textContent = text;
    about.textContent = KINDS_OF_SEARCH[listing.kind].made + (listing.is_ranked ? "" : ` Found ${count}.`);
    offerOtherSearches(listing.other_kinds, onSearch);
  } else if (like !== undefined) {
    title.textContent = `Like ${fileName(names[like])}`;
    about.textContent = `The photos that are most like ${names[like]} come first.`;
  } else {
    title.textContent = isFiltered ? "Filtered photos" : "All photos";
    about.textContent = `${count}. Select some, or a whole heading, and add a word.`;
  }

  byId("all").ariaCurrent = !Object.keys(view).length;
  byId("tabs").hidden = !word;
  for (const button of byId("tabs").children) {
    button.ariaPressed = button.value === tab;
    const number = button.querySelector("span");
    if (number) number.textContent = numeral(summary?.[button.value] ?? 0);
  }
  byId("empty").hidden = listing.photos.length > 0;
  if (isLoading && listing.is_ranked) byId("empty").textContent = "Photos appear here as they are encoded.";
  else if (isFiltered) byId("empty").textContent = "No photo here passes the filters.";
  else byId("empty").textContent = NOTHING_TO_SHOW[tab] ?? "No photo was found.";
}

function offerOtherSearches(kinds, onSearch) {
  if (kinds.length) byId("about").append(" Search instead by");
  for (const kind of kinds) {
    const button = Object.assign(element("button", KINDS_OF_SEARCH[kind].offer), { type: "button" });
    button.addEventListener("click", () => onSearch(kind));
    byId("about").append(" ", button);
  }
}

function showActions(count, tab) {
  byId("chosen").textContent = count
    ? `${counted(count, "photo")} selected`
    : "Select with a click or the arrows; Shift takes a range.";
  byId("yes").hidden = !tab || tab === "confirmed";
  byId("no").hidden = !tab || tab === "rejected";
  byId("clear").hidden = tab !== "confirmed" && tab !== "rejected";
  for (const button of byId("actions").querySelectorAll("button")) button.disabled = !count;
}

function showStatus({ stage, failure, is_remembered: isRemembered, problem_count: problems }) {
  const [name, done, total] = stage ?? [];
  let text = failure ? "Guessing has stopped" : "";
  if (stage) text = total ? `${name}: ${numeral(done)} of ${numeral(total)}` : name;
  if (stage && isRemembered) text = `Ranked as last time, for now · ${text}`;
  byId("stage").textContent = text;
  Object.assign(byId("progress"), { hidden: !stage, max: total || 1, value: done ?? 0 });
  byId("troubles").hidden = !problems;
  byId("troubles").textContent = counted(problems, "problem");
}
