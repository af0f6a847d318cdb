// The bar above the grid: which photos count, and how they are grouped.

const TOGGLES = ["new", "untagged", "written", "unreadable"];
const MONTH_AND_YEAR = new Intl.DateTimeFormat("en", { month: "long", year: "numeric", timeZone: "UTC" });

class FilterBar {
  // Ranked photos come surest first unless the person asks for groups, so they have their own.
  grouping = { group: "trip", group_ranked: "" };
  #groupingShown = "group";
  #datesOffered = "";

  constructor(folders, { onChange }) {
    this.onChange = onChange;
    this.#offerFolders(folders);
    byId("group").addEventListener("change", () => {
      this.grouping[this.#groupingShown] = byId("group").value;
    });
    for (const menu of byId("filters").querySelectorAll("select")) {
      let isByPointer = false; // With the keys, one may be on the way to another choice.
      menu.addEventListener("pointerdown", () => (isByPointer = true));
      menu.addEventListener("keydown", () => (isByPointer = false));
      menu.addEventListener("change", () => this.#changed({ leavesBar: isByPointer }));
    }
    for (const name of TOGGLES) {
      byId(`only-${name}`).addEventListener("click", () => this.set(name, !this.query[name]));
    }
    byId("clear-filters").addEventListener("click", () => {
      this.clear();
      this.#changed();
    });
  }

  // The conditions that are set, as the server takes them.
  get query() {
    const query = {};
    for (const name of ["folder", "date"]) {
      if (byId(`only-${name}`).value) query[name] = byId(`only-${name}`).value;
    }
    for (const name of TOGGLES) {
      if (byId(`only-${name}`).ariaPressed === "true") query[name] = 1;
    }
    return query;
  }

  get isSet() {
    return Object.keys(this.query).length > 0;
  }

  set(name, isOn) {
    byId(`only-${name}`).ariaPressed = isOn;
    this.#changed();
  }

  clear() {
    byId("only-folder").value = byId("only-date").value = "";
    for (const name of TOGGLES) byId(`only-${name}`).ariaPressed = false;
  }

  showGrouping(isRanked) {
    this.#groupingShown = isRanked ? "group_ranked" : "group";
    byId("group").value = this.grouping[this.#groupingShown];
    byId("group").options[0].textContent = isRanked ? "Best first" : "No groups";
  }

  showOverview(overview) {
    this.#offerDates(overview);
    const button = byId("only-new");
    button.querySelector("span").textContent = overview.new ? numeral(overview.new) : "";
    button.disabled = !overview.new;
    button.title = overview.new
      ? `Photos that have arrived since the review of ${overview.new_since}`
      : "No photo has arrived since the last review";
    byId("only-unreadable").hidden = !overview.unreadable && !this.query.unreadable;
    byId("only-unreadable").querySelector("span").textContent = numeral(overview.unreadable);
  }

  #changed({ leavesBar = true } = {}) {
    for (const name of ["folder", "date"]) byId(`only-${name}`).classList.toggle("set", name in this.query);
    byId("clear-filters").hidden = !this.isSet;
    if (leavesBar) byId("scroller").focus();
    this.onChange();
  }

  // Each folder comes after those above it, which may hold no photo themselves.
  #offerFolders(folders) {
    const paths = new Set();
    for (const folder of folders.filter(Boolean)) {
      const names = folder.split("/");
      names.forEach((_, depth) => paths.add(names.slice(0, depth + 1).join("/")));
    }
    for (const path of paths) byId("only-folder").append(new Option(path, path));
    byId("only-folder").hidden = !paths.size;
  }

  #offerDates({ months, has_undated: hasUndated }) {
    const menu = byId("only-date");
    const [offered, chosen] = [`${months} ${hasUndated}`, menu.value];
    if (offered === this.#datesOffered) return;
    this.#datesOffered = offered;
    const options = [new Option("Any date", "")];
    for (const [year, ofYear] of Map.groupBy(months.toReversed(), (month) => month.slice(0, 4))) {
      options.push(new Option(year, year));
      for (const month of ofYear) options.push(new Option(`\u2003${MONTH_AND_YEAR.format(new Date(month))}`, month));
    }
    if (hasUndated) options.push(new Option("No date", "none"));
    if (!options.some(({ value }) => value === chosen)) options.push(menu.selectedOptions[0]);
    menu.replaceChildren(...options);
    menu.value = chosen;
    menu.hidden = !months.length && !chosen;
  }
}
