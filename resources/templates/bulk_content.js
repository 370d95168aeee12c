// Library content: contaminants, unidentified sequences, biotypes and saturation curves.
const { contaminants, sequences, biotypes, saturation } = data.content;
const MAX_CONTAMINANT_ROWS = 200;

function renderContaminantTable(rows) {
  const hits = rows.flatMap((row) => (contaminants?.[row] ?? []).map((each) => ({ row, ...each })));
  if (!hits.length) return [];
  const topHits = hits.sort((a, b) => b.pct - a.pct).slice(0, MAX_CONTAMINANT_ROWS);
  return [
    html("h3", {}, "Other organisms"),
    createTable(["Sample", "Organism", "Share#", "Fragments#", "Unaligned share#"],
      topHits.map(({ row, organism, share, fragments }) => [createSampleLink(row), organism, share, fragments, data.content.unaligned[row]])),
    createNote(data.content.shareMeans, topHits.length < hits.length ? ` These are the ${topHits.length} largest shares; a sample's page lists all of its own.` : ""),
  ];
}

function renderSequenceTable(row) {
  if (!sequences?.[row]) return [];
  return [
    html("h3", {}, "Commonest unnamed sequences"),
    createTable(["Sequence", "Share#", "Fragments#"], sequences[row].map(({ sequence, share, fragments }) => [html("span", { class: "sequence" }, sequence), share, fragments])),
    createNote("They neither align nor belong to an organism that the screen knows. Click one to select it for BLAST."),
  ];
}

function renderBiotypeBars(rows, width) {
  const height = Math.min(22, 400 / rows.length);
  const names = rows.map((row) => truncateText(data.samples[row], 16));
  const left = height >= 12 && rows.length > 1 ? 10 + 6.5 * Math.max(...names.map((name) => name.length)) : 8;
  const x = createScale([0, 100], left, width - 16);
  const colour = (i) => (i ? PALETTE[i] : "#b9cbd8");
  const bars = rows.map((row, position) => {
    let start = 0;
    const parts = biotypes.shares[row].map((share, i) => {
      const box = { x: x(start), y: position * height, width: x(share) - left, height: height - (height > 6), fill: colour(i) };
      start += share;
      return linkToSample(svg("rect", box), row, `, ${biotypes.names[i]} ${share}%`);
    });
    return [parts, left > 8 ? createLabel(left - 6, (position + 0.5) * height + 3, names[position], { anchor: "end", size: 10.5 }) : []];
  });
  const bottom = rows.length * height;
  const ticks = [0, 25, 50, 75, 100].map((share) => createLabel(x(share), bottom + 14, `${share}%`, { anchor: "middle", size: 11 }));
  const formatLegendLabel = (name, i) => (rows.length === 1 ? `${name} ${biotypes.shares[rows[0]][i]}%` : name);
  const keys = biotypes.names.map((name, i) => createLegendKey(svg("rect", { width: 14, height: 14, fill: colour(i) }), formatLegendLabel(name, i)));
  return [createFigure(width, bottom + 18, svg("g", { "shape-rendering": "crispEdges" }, bars), ticks), html("p", { class: "controls" }, keys)];
}

// If `selected` is a row index, the other samples' curves are drawn in gray behind it.
function renderSaturationPlot({ title, axes, curves }, selected, width) {
  return renderAxes(width, axes, ["Fragments", title], (x, y) => {
    const curve = (row, style, size) => {
      const depth = Math.round(curves[row].at(-1)[0] / data.content.deepest);
      const [measured, extrapolated] = [curves[row].filter(([a]) => a <= depth), curves[row].filter(([a]) => a >= depth)];
      const line = (points, dash) => renderShape(["path", style, points.flatMap(([a, b]) => [x(a), y(b)])], { size, dash });
      const now = renderShape(["dots", style, measured.slice(-1).flatMap(([a, b]) => [x(a), y(b)])], { size: 2 * size });
      return svg("g", {}, line(measured, []), line(extrapolated, [3 * size, 2 * size]), now);
    };
    const rows = allRows.filter((row) => curves[row]);
    if (selected === undefined) return rows.map((row) => populateNode(linkToSample(curve(row, "sample_line", 1.3), row), { opacity: 0.6 }, []));
    return [rows.map((row) => curve(row, "background_line", 0.6)), curve(selected, "sample_line", 2.4)];
  });
}

function createChartBox(title, draw, caption) {
  const chart = html("div");
  renderResponsive(chart, draw, PRINTED_WIDTH);
  return html("figure", {}, html("h3", {}, title), chart, createNote(caption));
}

// Renders the sample in row `selected`, or all samples if it is undefined.
function renderLibraryContent(selected) {
  const rows = selected === undefined ? allRows : [selected];
  const rowsWithBiotypes = rows.filter((row) => biotypes?.shares[row]);
  const charts = (saturation ?? []).filter(({ curves }) => rows.some((row) => curves[row])).map((plot) =>
    createChartBox(`Saturation: ${plot.title.toLowerCase()}`, (width) => renderSaturationPlot(plot, selected, width), "The dot is the present depth. The dashes are an estimate of what more sequencing would give."));
  const bars = rowsWithBiotypes.length ? [createChartBox("Gene biotypes", (width) => renderBiotypeBars(rowsWithBiotypes, width), "Shares of the fragments that were counted to a gene.")] : [];
  return [renderContaminantTable(rows), selected === undefined ? [] : renderSequenceTable(selected), bars, html("div", { class: "pair" }, charts)];
}

if (byId("content")) populateNode(byId("cohort-content"), {}, renderLibraryContent());
