// The sample table: search, filters and sorting.
const PAGE_SIZE = 300;
const PRINTED_COLUMNS = 12;
const SEVERITY = Object.keys(data.signs);
const collator = new Intl.Collator(undefined, { numeric: true });
const nameColumn = { title: "Sample", main: true, shown: data.samples };
const verdictColumn = { title: "Verdict", main: true, shown: data.verdict, order: data.verdict.map((v) => -SEVERITY.indexOf(v)) };
const decisionColumn = { title: "Decision", main: true, shown: [] };
const tableColumns = [nameColumn, verdictColumn, decisionColumn, ...data.columns.filter((column) => !column.empty)];
const normalizeSearchText = (text) => text.toLowerCase().replaceAll("_", " ");
const searchColumns = tableColumns.filter((column) => !column.numbers && column !== decisionColumn);
const searchTexts = allRows.map((row) => normalizeSearchText(searchColumns.map((column) => column.shown[row]).join("\n")));
const view = { rows: data.worstFirst, limit: PAGE_SIZE, sortedBy: null, direction: 1, printing: false };

// `of(row)` returns the choices that the sample in `row` matches.
const filters = [
  { name: "verdict", choices: SEVERITY.filter((verdict) => data.verdict.includes(verdict)), of: (row) => [data.verdict[row]] },
  { name: "cause", choices: [...new Set(data.causes.flat())].sort(collator.compare), of: (row) => data.causes[row] },
  ...data.groupings.map(({ name, choices, values }) => ({ name, choices, of: (row) => [values[row]] })),
  { name: "decision", choices: ["keep", "drop"], of: (row) => [getFinalDecision(row)] },
].filter(({ choices }) => choices.length);
const getActiveFilters = () => filters.filter(({ menu }) => menu.selectedIndex > 0);

function compareRows(first, second) {
  const { numbers, order, shown } = view.sortedBy;
  const values = numbers ?? order;
  if (!values) return view.direction * collator.compare(shown[first], shown[second]);
  const [a, b] = [values[first], values[second]];
  // Null values sort last in both directions.
  return a === null || b === null ? (a === null) - (b === null) : view.direction * (a - b);
}

function getMissingReason(column, row) {
  if (!column.empty && column.numbers?.[row] !== null) return undefined;
  return typeof column.why === "string" ? column.why : column.why?.[row];
}

const getColumnClass = (column, position) => `${column.numbers ? "number" : ""} ${position < PRINTED_COLUMNS ? "" : "screen-only"}`;

function renderTableCell(column, position, row) {
  if (column === nameColumn) return html("td", {}, createSampleLink(row));
  if (column === verdictColumn) return html("td", {}, createBadge(column.shown[row]));
  return html("td", { class: getColumnClass(column, position), title: getMissingReason(column, row) ?? "" }, column.shown[row]);
}

function renderTableHeading(column, position) {
  const sorted = column === view.sortedBy ? { "aria-sort": view.direction > 0 ? "ascending" : "descending" } : {};
  // Browsers omit buttons from the table headers that they repeat on each printed page.
  const titles = [html("button", { class: "screen-only" }, column.title), html("span", { class: "print-only" }, column.title)];
  const heading = html("th", { class: getColumnClass(column, position), ...sorted }, titles);
  heading.addEventListener("click", () => {
    view.direction = column === view.sortedBy ? -view.direction : 1;
    view.sortedBy = column;
    drawTable();
    document.querySelector("#samples th[aria-sort] button").focus({ preventScroll: true });
  });
  return heading;
}

// Every search term must match, in any column and any order.
function getMatchingRows() {
  const searchTerms = byId("search").value.split(/\s+/).map(normalizeSearchText);
  const selected = getActiveFilters();
  return data.worstFirst.filter((row) =>
    searchTerms.every((term) => searchTexts[row].includes(term)) && selected.every(({ of, menu }) => of(row).includes(menu.value)));
}

function drawTable() {
  decisionColumn.shown = allRows.map(getFinalDecision);
  view.rows = getMatchingRows();
  if (view.sortedBy) view.rows.sort(compareRows);
  const columns = tableColumns.filter((column) => column.main || byId("all-columns").checked);
  const shown = view.printing ? view.rows : view.rows.slice(0, view.limit);
  const lines = shown.map((row) => html("tr", { "data-row": row }, columns.map((column, i) => renderTableCell(column, i, row))));
  byId("samples").tHead.replaceChildren(html("tr", {}, columns.map(renderTableHeading)));
  byId("samples").tBodies[0].replaceChildren(...lines);
  const search = byId("search").value.trim();
  const terms = [...(search ? [`“${search}”`] : []), ...getActiveFilters().map(({ name, menu }) => `${name} ${menu.value}`)];
  const count = `${shown.length.toLocaleString("en")} of ${allRows.length.toLocaleString("en")} shown`;
  byId("row-count").textContent = terms.length ? `${count}: ${terms.join(", ")}` : count;
  byId("clear").hidden = terms.length === 0;
  byId("more").hidden = shown.length === view.rows.length;
}

function applySingleFilter(name, choice) {
  byId("search").value = "";
  for (const filter of filters) filter.menu.selectedIndex = filter.name === name ? filter.choices.indexOf(choice) + 1 : 0;
  drawTable();
}

function setPrinting(printing) {
  if (printing === view.printing) return;
  view.printing = printing;
  drawTable();
}

for (const filter of filters) {
  const options = [html("option", { value: "" }, `Any ${filter.name}`), filter.choices.map((value) => html("option", { value }, value))];
  filter.menu = html("select", { id: `filter-${filter.name}`, "aria-label": `Filter by ${filter.name}`, autocomplete: "off" }, options);
  filter.menu.addEventListener("change", drawTable);
  byId("filters").append(filter.menu);
}
for (const link of document.querySelectorAll("[data-filter]")) {
  link.addEventListener("click", () => applySingleFilter(link.dataset.filter, link.dataset.choice));
}
byId("search").addEventListener("input", drawTable);
byId("all-columns").addEventListener("change", drawTable);
byId("clear").addEventListener("click", () => applySingleFilter());
byId("more").addEventListener("click", () => {
  view.limit += PAGE_SIZE;
  drawTable();
});
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").addEventListener("change", ({ matches }) => setPrinting(matches));
