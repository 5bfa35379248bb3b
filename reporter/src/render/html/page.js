// Adds a filter and sortable columns to a page that is complete without them.
// It only hides and moves elements, and never turns text into markup.
"use strict";

/** @typedef {HTMLTableSectionElement} Row A row with its remarks, or a heading over rows. */
/** @typedef {{ heading: Row | undefined, rows: Row[] }} Group */

/**
 * A table's rows, split at each heading.
 * @param {HTMLTableElement} table
 */
function groupsOf(table) {
  /** @type {Group[]} */
  const groups = [];
  for (const body of table.tBodies) {
    const isHeading = body.classList.contains("heading");
    if (isHeading || groups.length === 0) {
      groups.push({ heading: isHeading ? body : undefined, rows: [] });
    }
    if (!isHeading) groups[groups.length - 1].rows.push(body);
  }
  return groups;
}

/** @param {Element | null | undefined} element */
function textOf(element) {
  return element?.textContent ?? "";
}

/** @param {Row} row */
function verdictOf(row) {
  return textOf(row.querySelector(".badge"));
}

/**
 * Makes each heading a button that sorts one way, then the other, then restores the report's order.
 * Rows stay under their cause.
 * @param {HTMLTableElement} table
 */
function addSorting(table) {
  const groups = groupsOf(table);
  if (groups.every((group) => group.rows.length < 2)) return;
  const headings = [...(table.tHead?.rows[0].cells ?? [])];
  const collator = new Intl.Collator("en", { numeric: true });

  for (const [column, heading] of headings.entries()) {
    const cell = (/** @type {Row} */ row) => row.rows[0].cells[column];
    const hasKeys = groups.some((group) => group.rows.some((row) => cell(row).dataset.key));
    if (!hasKeys && (heading.classList.contains("number") || !textOf(heading))) continue;

    /** @type {(left: Row, right: Row, sign: number) => number} */
    const compare = (left, right, sign) => {
      if (!hasKeys) return sign * collator.compare(textOf(cell(left)), textOf(cell(right)));
      const [a, b] = [cell(left).dataset.key, cell(right).dataset.key];
      // A row without a number is last either way.
      return a && b ? sign * (Number(a) - Number(b)) : Number(!a) - Number(!b);
    };
    const orders = hasKeys ? ["descending", "ascending"] : ["ascending", "descending"];
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const order = orders.at(orders.indexOf(heading.ariaSort ?? "") + 1);
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = order ?? null;
      const sign = order === "ascending" ? 1 : -1;
      for (const group of groups) {
        const rows = [...group.rows];
        if (order) rows.sort((left, right) => compare(left, right, sign));
        if (group.heading) table.append(group.heading);
        for (const row of rows) table.append(row);
      }
    });
  }
}

/**
 * Shows the benchmarks that have the verdict, and each word in their name or their cause.
 * @param {HTMLTableElement[]} tables
 * @param {string[]} words In lower case.
 * @param {string} verdict Empty for any.
 * @returns {number} How many are shown.
 */
function filter(tables, words, verdict) {
  const isFiltered = words.length > 0 || verdict !== "";
  /** The benchmarks and the causes that are shown. */
  const names = new Set();
  let count = 0;
  for (const table of tables) {
    const before = count;
    for (const { heading, rows } of groupsOf(table)) {
      const causes = [...(heading?.querySelectorAll("code") ?? [])].map(textOf);
      for (const row of rows) {
        const name = textOf(row.rows[0].cells[0]);
        const text = [name, ...causes].join(" ").toLowerCase();
        const hasWords = words.every((word) => text.includes(word));
        row.hidden = !hasWords || (verdict !== "" && verdictOf(row) !== verdict);
        if (row.hidden) continue;
        names.add(name).add(causes[0]);
        count += 1;
      }
      if (heading) heading.hidden = rows.every((row) => row.hidden);
    }
    const holder = table.closest("details") ?? table.parentElement;
    if (holder) holder.hidden = count === before;
  }
  for (const section of document.querySelectorAll("details")) {
    const subject = section.querySelector("summary code");
    if (subject) section.hidden = isFiltered && !names.has(textOf(subject));
    if (section.querySelector("table.benchmarks")) {
      // A match must not stay folded away. Without a filter, the fold is as the reader left it.
      if (isFiltered) section.dataset.wasOpen ??= String(section.open);
      if (section.dataset.wasOpen) section.open = isFiltered || section.dataset.wasOpen === "true";
      if (!isFiltered) delete section.dataset.wasOpen;
    }
  }
  // Charts of the whole suite would push the matches out of sight.
  for (const figure of document.querySelectorAll("main > figure")) {
    figure.toggleAttribute("hidden", isFiltered);
  }
  return count;
}

/** @param {HTMLTableElement[]} tables Those that list benchmarks. */
function addFilter(tables) {
  const rows = tables.flatMap(groupsOf).flatMap((group) => group.rows);
  if (rows.length < 2) return;
  const search = document.createElement("input");
  search.type = "search";
  search.placeholder = search.ariaLabel = "Filter by benchmark or cause";
  const verdicts = document.createElement("select");
  verdicts.ariaLabel = "Verdict";
  verdicts.add(new Option("Any verdict", ""));
  for (const verdict of new Set(rows.map(verdictOf))) {
    if (verdict) verdicts.add(new Option(verdict));
  }
  verdicts.hidden = verdicts.length < 2;
  const status = document.createElement("output");

  const controls = document.createElement("div");
  controls.className = "controls";
  controls.append(search, verdicts, status);
  controls.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const shown = filter(tables, words, verdicts.value);
    status.value = shown < rows.length ? `${shown} of ${rows.length}` : "";
  });
  // Errors and warnings stay next to the headline.
  [...document.querySelectorAll("h1, main > .alert")].at(-1)?.after(controls);
}

const tables = [...document.querySelectorAll("table")].filter((table) => table.closest(".table"));
tables.forEach(addSorting);
addFilter(tables.filter((table) => table.classList.contains("benchmarks")));
