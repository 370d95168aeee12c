// Keep or drop decisions. Local decisions override the recorded ones until the report is regenerated.
const COLUMNS = ["sample", "decision", "note", "by", "verdict", "causes", "data_id"];
const localDecisions = new Map(loadLocalDecisions());
const getDecision = (row) => localDecisions.get(row) ?? data.decisions[row];
const getDefaultDecision = (row) => data.byVerdict[data.verdict[row]];
const getFinalDecision = (row) => getDecision(row)?.decision ?? getDefaultDecision(row);
const getDecidedRows = () => data.worstFirst.filter(getDecision);

// localStorage may be unavailable to a file: URL. Local decisions then last until the tab closes.
function loadLocalDecisions() {
  try {
    return JSON.parse(localStorage.getItem(data.storageKey)) ?? [];
  } catch {
    return [];
  }
}

function saveLocalDecisions() {
  try {
    localStorage.setItem(data.storageKey, JSON.stringify([...localDecisions]));
  } catch {}
  byId("unsaved").hidden = localDecisions.size === 0;
  drawSignOff();
}

function formatDecision(row) {
  const { by, note } = getDecision(row) ?? {};
  return `${getFinalDecision(row) === "keep" ? "Kept" : "Dropped"}${by ? ` by ${by}` : ""}${note ? `: ${note}` : ""}`;
}

function setDecision(row, decision, note) {
  const binding = { verdict: data.verdict[row], causes: data.causeNames[row], data_id: data.dataIds[row] };
  localDecisions.set(row, { decision, note, by: byId("decided-by").value.trim(), ...binding });
  saveLocalDecisions();
}

function drawChoice(node) {
  const row = Number(node.dataset.decide);
  const buttons = [["keep", "Keep"], ["drop", "Drop"]].map(([decision, title]) => {
    const button = html("button", { "aria-pressed": getFinalDecision(row) === decision, "aria-label": `${title} ${data.samples[row]}` }, title);
    button.addEventListener("click", () => {
      // A note justifies one decision, so it is cleared when the decision changes.
      setDecision(row, decision, getFinalDecision(row) === decision ? (getDecision(row)?.note ?? "") : "");
      drawChoices(`[data-decide="${row}"]`);
      node.querySelector("input").focus();
    });
    return button;
  });
  const parts = [html("span", { class: "choice screen-only" }, buttons)];
  const statusLabel = html("span", { class: data.decisions[row] && !localDecisions.has(row) ? "decided" : "decided print-only" }, formatDecision(row));
  if (localDecisions.has(row)) {
    const input = html("input", { class: "screen-only", placeholder: "Note", "aria-label": `Note on ${data.samples[row]}`, value: localDecisions.get(row).note });
    input.addEventListener("input", () => {
      setDecision(row, getFinalDecision(row), input.value.trim());
      for (const other of document.querySelectorAll(`[data-decide="${row}"]`)) if (other !== node) drawChoice(other);
      statusLabel.textContent = formatDecision(row);
    });
    parts.push(input);
  }
  node.replaceChildren(...parts, statusLabel);
  return node;
}

function drawChoices(selector = "[data-decide]") {
  document.querySelectorAll(selector).forEach(drawChoice);
  drawTable();
}

function drawSignOff() {
  const kept = allRows.filter((row) => getFinalDecision(row) === "keep").length;
  byId("kept-count").textContent = `${kept.toLocaleString("en")} of ${formatCount(allRows.length, "sample")} kept.`;
  const rows = getDecidedRows().map((row) => {
    const { decision, note, by } = getDecision(row);
    return [createSampleLink(row), createBadge(data.verdict[row]), decision, note, by, localDecisions.has(row) ? "only in this browser" : "recorded"];
  });
  byId("decisions").replaceChildren(rows.length ? createTable(["Sample", "Verdict", "Decision", "Note", "By", "State"], rows) : "");
  byId("discard").hidden = localDecisions.size === 0;
  byId("unsaved").textContent = `${formatCount(localDecisions.size, "decision")} to download`;
}

// Exports recorded decisions too, so that the table also works for a new results directory.
function downloadDecisions() {
  const quoteCell = (cell) => (/["\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const records = getDecidedRows().map((row) => ({ sample: data.samples[row], ...getDecision(row) }));
  const lines = [COLUMNS, ...records.map((record) => COLUMNS.map((column) => quoteCell(record[column])))];
  const file = new Blob(lines.map((cells) => `${cells.join("\t")}\n`), { type: "text/tab-separated-values" });
  html("a", { href: URL.createObjectURL(file), download: "decisions.tsv" }).click();
  byId("unsaved").hidden = true;
}

byId("decided-by").value = [...localDecisions.values()].at(-1)?.by ?? "";
byId("decided-by").addEventListener("input", ({ target }) => {
  for (const each of localDecisions.values()) each.by = target.value.trim();
  saveLocalDecisions();
  drawChoices();
});
byId("download").addEventListener("click", downloadDecisions);
byId("discard").addEventListener("click", () => {
  localDecisions.clear();
  saveLocalDecisions();
  drawChoices();
});
byId("all-problems")?.addEventListener("click", ({ target }) => {
  document.querySelector(".problems").classList.remove("shortened");
  target.remove();
});
