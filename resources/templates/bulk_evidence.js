// The evidence plots of each cause. report/bulk/evidence.py computes their layout.
const MAX_LABELED_POINTS = 6;

function renderEvidencePoints({ against, places, marked, readings, classes }, selected) {
  const rows = Object.keys(marked).map(Number).sort((a, b) => (a in against) - (b in against));
  const points = rows.map((row) => {
    // If color encodes the class, only the marker shape encodes the level.
    const colour = Object.keys(classes).length ? data.styles[marked[row]].colour : undefined;
    const symbol = row in against ? createMarker(against[row], ...places[row], colour, rows.length > 100 ? 0.8 : 1) : renderShape(["dots", marked[row], places[row]], rows.length > 40 ? {} : { size: 3.2 });
    return linkToSample(symbol, row, readings[row] ? `, ${readings[row][0]}` : "");
  });
  const [left, top, right, bottom] = data.evidenceArea;
  const point = (row) => ({ x: places[row][0], y: places[row][1], name: truncateText(data.samples[row], 18), colour: data.styles.title.colour });
  const implicated = rows.filter((row) => row in against);
  if (selected in places) return [points, populateNode(renderShape(data.ring), { transform: `translate(${places[selected]})` }, [])];
  const named = implicated.length <= MAX_LABELED_POINTS && rows.length === Object.keys(places).length ? implicated : [];
  const [leaderLines, names] = layOutPointLabels(named.map(point), { left, top: top + 8, right: right - 12, bottom }, 5, rows.map(point));
  return [leaderLines, points, names];
}

function renderReading([value, peerMedian, warn, fail]) {
  const limits = [peerMedian && `peers ${peerMedian}`, warn && `warn ${warn}`, fail && `fail ${fail}`];
  return [html("b", {}, value), limits.filter(Boolean).map((text) => [" · ", html("span", { class: "whole" }, text)])];
}

// If `selected` is a row index, a ring highlights that sample.
function renderEvidenceFigure(evidencePlot, selected) {
  const { against, shapes, matrix, readings, classes } = evidencePlot;
  const [width, height] = data.evidenceSize;
  const drawn = shapes.map((each) => renderShape(each));
  const implicated = Object.keys(against).length;
  const keys = Object.entries(classes).map(([name, style]) => [createLegendKey(renderShape(["dots", style, [7, 7]], { size: 4 }), name), " "]);
  const count = selected === undefined && implicated ? `Counts against ${formatCount(implicated, "sample")}.` : "";
  const caption = html("figcaption", {}, html("div", {}, keys), readings[selected] ? renderReading(readings[selected]) : count);
  const attributes = { class: matrix ? "wide" : "", "data-cause": evidencePlot.cause };
  if (!matrix) return html("figure", attributes, createFigure(width, keys.length ? height : height - 12, drawn, renderEvidencePoints(evidencePlot, selected)), caption);
  const chart = html("div");
  renderResponsive(chart, (availableWidth) => renderMatrixPlot(availableWidth, matrix, against), PRINTED_WIDTH);
  return html("figure", attributes, createFigure(width, 16, drawn), html("p", { class: "subtitle" }, evidencePlot.label), chart, caption);
}

// Renders lazily, when the <details> element is first opened.
function renderCollapsedPlots(evidencePlots, selected, open = false) {
  if (!evidencePlots.length) return [];
  const grid = html("div", { class: "panels" });
  const summary = html("summary", {}, `Plots of the checks with nothing against ${selected === undefined ? "any" : "this"} sample (${evidencePlots.length})`);
  const details = html("details", open ? { open } : {}, summary, grid);
  const draw = () => grid.childElementCount || grid.append(...evidencePlots.map((evidencePlot) => renderEvidenceFigure(evidencePlot, selected)));
  details.addEventListener("toggle", draw);
  if (open) draw();
  return details;
}

function renderSampleEvidence(row) {
  const samplePlots = data.evidence.filter(({ places, matrix }) => row in places || matrix?.rows.includes(row));
  const decisive = data.causes[row].flatMap((cause) => samplePlots.filter((evidencePlot) => evidencePlot.cause === cause && row in evidencePlot.against));
  const others = samplePlots.filter((evidencePlot) => !decisive.includes(evidencePlot));
  const checks = [...decisive, ...others].filter(({ readings }) => readings[row]).map(({ cause, label, readings, against }) => {
    const outcome = row in against ? [createBadge(against[row]), ` ${cause}`] : readings[row][4];
    return [label, ...readings[row].slice(0, 4), outcome];
  });
  const plots = [html("div", { class: "pair decisive" }, decisive.map((evidencePlot) => renderEvidenceFigure(evidencePlot, row))), createNote("This sample is ringed. ", data.evidenceNote)];
  return [
    decisive.length ? plots : [],
    checks.length ? [html("h3", {}, "Every check"), populateNode(createTable(["Measure", "This sample#", "Peers#", "Warn limit#", "Fail limit#", "Outcome"], checks), { class: "scroll checks" }, [])] : [],
    renderCollapsedPlots(others, row),
  ];
}

if (byId("evidence")) {
  // A plot without readings, such as the genotype matches, is expanded regardless of the verdicts.
  const isExpanded = ({ against, readings }) => Object.keys(against).length > 0 || Object.keys(readings).length === 0;
  const decisive = data.evidence.filter(isExpanded);
  const causes = [...new Set(decisive.map(({ cause }) => cause))];
  byId("decisive").append(...causes.flatMap((name) => decisive.filter(({ cause }) => cause === name)).map((evidencePlot) => renderEvidenceFigure(evidencePlot)));
  populateNode(byId("other-checks"), {}, [renderCollapsedPlots(data.evidence.filter((evidencePlot) => !isExpanded(evidencePlot)), undefined, data.causes.flat().length === 0)]);
}
