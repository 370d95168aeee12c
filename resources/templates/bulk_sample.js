// The page of one sample.
function renderSampleSummary(row) {
  const score = data.score[row] && [data.score[row], data.scoreNote[row]].filter(Boolean).join(". ");
  const facts = {
    Cause: data.causes[row].join(", "),
    Why: data.reasons[row],
    "What to do": data.advice[row],
    "Not checked": data.notChecked[row],
    "Quality score": score,
    Decision: drawChoice(html("div", { "data-decide": row })),
  };
  const metadata = data.groupings.map(({ name, values }) => `${name}: ${values[row]}`).join(" · ");
  const pairs = Object.entries(facts).filter(([, value]) => value).map(([title, value]) => [html("dt", {}, title), html("dd", {}, value)]);
  return [html("p", { class: "dateline" }, metadata), html("dl", { class: "facts" }, pairs)];
}

function renderSampleValues(row) {
  const columns = data.columns.filter((column) => !column.summary);
  const measured = columns.filter((column) => !column.empty && !["", "NA"].includes(column.shown[row]) && !getMissingReason(column, row));
  const missing = new Map();
  for (const column of columns) {
    const why = getMissingReason(column, row);
    if (why) missing.set(why, [...(missing.get(why) ?? []), column.title]);
  }
  const pairs = measured.map((column) => html("div", {}, html("span", {}, column.title), html("b", {}, column.shown[row])));
  const notes = [...missing].map(([why, titles]) => createNote(html("b", {}, `NA, ${why}: `), `${titles.join("; ")}.`));
  return [html("h3", {}, "All values"), html("div", { class: "values" }, pairs), notes];
}

function renderSampleCentroid(row) {
  const position = data.expression?.rows.indexOf(row) ?? -1;
  if (position < 0) return [];
  const caption = "Each dot is a gene. A typical sample stays near the diagonal.";
  return html("div", { class: "pair" }, createChartBox("Against the average sample", (width) => renderCentroidPlot(position, width), caption));
}

// Follows the table's row order, which is worst first until the user sorts it.
function getAdjacentRow(row, step) {
  const rows = view.rows.includes(row) ? view.rows : data.worstFirst;
  return rows[rows.indexOf(row) + step];
}

// `tab` is "sample" or "qcdr". Both are drawn, since both are printed.
function drawSample(row, tab) {
  const fill = (id, ...parts) => byId(id).replaceChildren(...parts.flat(Infinity));
  fill("sample-name", `${data.samples[row]} `, createBadge(data.verdict[row]));
  fill("sample-summary", renderSampleSummary(row));
  fill("sample-body", renderSampleEvidence(row), renderLibraryContent(row), renderSampleCentroid(row), renderSampleValues(row));
  fill("sample-panels", renderSamplePanels(row));
  for (const [name, link, body] of [["sample", "evidence-tab", "sample-body"], ["qcdr", "qcdr-tab", "sample-qcdr"]]) {
    populateNode(byId(link), { href: getSampleHash(row, name), "aria-current": name === tab }, []);
    byId(body).classList.toggle("current", name === tab);
  }
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    const other = getAdjacentRow(row, step);
    byId(id).disabled = other === undefined;
    byId(id).onclick = () => navigate(getSampleHash(other, tab));
  }
}
