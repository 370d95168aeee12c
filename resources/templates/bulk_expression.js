// The PCA, the correlation heatmap, and a sample against the centroid.
const MAX_LABELED_PCA_POINTS = 30;

function renderPcaPlot(grouping, width) {
  const { rows, pca } = data.expression;
  const colour = (row) => grouping && PALETTE[grouping.choices.indexOf(grouping.values[row]) % PALETTE.length];
  const titles = pca.explained_pct.map((pct, i) => `PC${i + 1} (${pct}% of the variance)`);
  const plot = renderAxes(width, pca.axes, titles, (x, y, frame) => {
    const points = pca.points.map(([a, b], i) => {
      const row = rows[i];
      return { row, x: x(a), y: y(b), name: truncateText(data.samples[row], 18), colour: data.styles.note.colour, passed: data.verdict[row] === "PASS" };
    });
    // With many points, label the samples that did not pass, then those furthest from the origin.
    const distance = (point) => Math.hypot(point.x - x(0), point.y - y(0));
    const ranked = points.toSorted((a, b) => a.passed - b.passed || distance(b) - distance(a));
    const crowded = points.length > MAX_LABELED_PCA_POINTS;
    const named = crowded ? ranked.slice(0, MAX_LABELED_PCA_POINTS / 2) : ranked;
    const [leaderLines, names] = layOutPointLabels(named, frame, crowded ? 4 : 12, points);
    return [
      renderShape(["dots", "background_dots", pca.reference_points.flatMap(([a, b]) => [x(a), y(b)])], { size: 2.5 }),
      leaderLines,
      ranked.toReversed().map(({ row, x, y }) => linkToSample(createMarker(data.verdict[row], x, y, colour(row), 1.15), row, grouping ? `, ${grouping.values[row]}` : "")),
      names,
    ];
  });
  const createGroupKeys = () => grouping.choices.length > PALETTE.length
    ? [createNote("Colours repeat: point at a sample to see where it belongs.")]
    : grouping.choices.map((choice, i) => createLegendKey(createMarker("PASS", 7, 7, PALETTE[i], 1.3), truncateText(choice, 30)));
  byId("pca-legend").replaceChildren(...(grouping ? createGroupKeys() : createVerdictKeys()));
  return plot;
}

// `position` is an index into the samples that have expression data.
function renderCentroidPlot(position, width) {
  const { axis, labels, levels, mean, steps_per_log2: steps } = data.expression.centroid;
  const unpack = (packed) => Array.from(atob(packed), (letter) => letter.charCodeAt(0) / steps);
  const [xs, ys] = [unpack(mean), unpack(levels[position])];
  const name = truncateText(data.samples[data.expression.rows[position]], 14);
  return renderAxes(width, [axis, axis], ["Average sample, log2(CPM + 1)", `${name}, log2(CPM + 1)`], (x, y, frame) => {
    const genes = labels.map(([name, kind], gene) => {
      const [sign, style] = kind === "marker" ? ["PASS", "sample_line"] : ["ERROR", "batch_line"];
      return { name: truncateText(name, 18), sign, colour: data.styles[style].colour, x: x(xs[gene]), y: y(ys[gene]) };
    });
    const [leaderLines, names] = layOutPointLabels(genes, frame, 30);
    return [
      renderShape(["dots", "background_dots", xs.flatMap((value, gene) => [x(value), y(ys[gene])])], { size: 1.4 }),
      renderShape(["path", "axis", [x(0), y(0), x(axis[1]), y(axis[1])]], { dash: [4, 3] }),
      leaderLines, genes.map((gene) => createMarker(gene.sign, gene.x, gene.y, gene.colour)), names,
    ];
  });
}

if (data.expression) {
  const { rows, pca, correlation } = data.expression;
  bindChartToMenu("centroid-sample", rows.map((row) => `${data.samples[row]} (${data.verdict[row]})`), "centroid", renderCentroidPlot);
  if (pca) bindChartToMenu("pca-colour", ["verdict", ...data.groupings.map(({ name }) => name)], "pca", (i, width) => renderPcaPlot(data.groupings[i - 1], width));
  if (correlation) renderResponsive(byId("correlation"), (width) => renderMatrixPlot(width, correlation, data.verdict));
}
