// Charts of each metric by batch, and across runs.
const getBatchName = (batch) => data.batches[batch] || (data.batches.length > 1 ? "no batch" : "all samples");

function renderBatchPlot(column, width) {
  const { axis, quartiles } = column.byBatch;
  const names = data.batches.map((_, batch) => truncateText(getBatchName(batch), width < 600 ? 12 : 24));
  const left = 14 + 7.2 * Math.max(...names.map((name) => name.length));
  const [right, top, height] = [width - 24, 44, data.batches.length > 4 ? 30 : 56];
  const bottom = top + height * data.batches.length;
  const x = createScale(axis, left, right);
  const parts = [createLabel((left + right) / 2, 14, column.title + column.unit, { anchor: "middle", bold: true })];
  axis[2].forEach(([value, tickLabel], i) => {
    if (width >= 600 || i % 2 === 0) parts.push(createLabel(x(value), 34, tickLabel, { anchor: "middle", size: 11 }));
    parts.push(renderShape(["path", "grid", [x(value), top - 4, x(value), bottom]]));
  });
  quartiles.forEach((box, batch) => {
    const [above, below] = [top + batch * height + 3, top + (batch + 1) * height - 3];
    parts.push(createLabel(left - 10, (above + below) / 2 + 4, names[batch], { anchor: "end" }));
    if (!box) return;
    const [low, median, high] = box.map(x);
    parts.push(renderShape(["path", "background_area", [low, above, high, above, high, below, low, below]]));
    parts.push(renderShape(["path", "batch_line", [median, above, median, below]], { size: 2 }));
  });
  for (const row of data.worstFirst.toReversed().filter((row) => column.numbers[row] !== null)) {
    // Golden-ratio jitter is evenly spread and deterministic.
    const y = top + data.batchOf[row] * height + 8 + ((row * 0.618 + 0.5) % 1) * (height - 16);
    parts.push(linkToSample(createMarker(data.verdict[row], x(column.numbers[row]), y), row, `, ${column.shown[row]}`));
  }
  return createFigure(width, bottom + 4, parts);
}

function renderTrendPlot({ title, axis, lower, median, upper, low, high, drift, shown }) {
  const { runs, samples } = data.trends;
  const [width, left, top, bottom] = [data.panelSize[0], 44, 26, 140];
  const x = createScale([-0.5, runs.length - 0.5], left, width - 6);
  const y = (value) => Math.min(bottom, Math.max(top, createScale(axis, bottom, top)(value)));
  const measured = runs.map((_, run) => run).filter((run) => median[run] !== null);
  const drifted = measured.filter((run) => drift[run] > 1);
  const band = measured.filter((run) => low[run] !== null).map((run) => {
    const [from, to] = [x(run - 0.5), x(run + 0.5)];
    return renderShape(["path", "band", [from, y(low[run]), to, y(low[run]), to, y(high[run]), from, y(high[run])]]);
  });
  const marks = measured.map((run) => {
    const [xPosition, level] = [x(run), y(median[run])];
    const symbol = drift[run] > 1
      ? renderShape(["path", "drift", [xPosition - 5, level, xPosition, level - 6, xPosition + 5, level, xPosition, level + 6]])
      : renderShape(["dots", "sample_dots", [xPosition, level]], { size: runs.length > 30 ? 1.8 : 2.8 });
    return svg("g", {}, renderShape(["path", "background_line", [xPosition, y(lower[run]), xPosition, y(upper[run])]], { size: 1 }), symbol,
      svg("title", {}, `${runs[run]}: median ${shown[run]} in ${formatCount(samples[run], "sample")}`));
  });
  const ends = runs.length > 5 ? [[0, left, "start"], [runs.length - 1, width - 6, "end"]] : runs.map((_, run) => [run, x(run), "middle"]);
  const plot = createFigure(width, bottom + 20, renderShape(["text", "title", [0, 13], title]),
    svg("g", { "shape-rendering": "crispEdges" }, band),
    renderShape(["path", "axis", [left, top, left, bottom, width - 6, bottom]]),
    axis[2].map(([value, tickLabel]) => renderShape(["text", "y_text", [left - 5, y(value) + 3], tickLabel])),
    ends.map(([run, xPosition, anchor]) => renderShape(["text", "x_text", [xPosition, bottom + 14], truncateText(runs[run], 2 * Math.floor(24 / ends.length))], { anchor })),
    renderShape(["path", "sample_line", measured.flatMap((run) => [x(run), y(median[run])])], { size: 1 }), marks);
  const caption = drifted.length ? html("figcaption", {}, html("b", {}, "Drifted: "), drifted.map((run) => runs[run]).join(", ")) : [];
  return html("figure", {}, plot, caption);
}

if (byId("batches")) {
  const columns = data.columns.filter((column) => column.byBatch);
  bindChartToMenu("batch-metric", columns.map((column) => column.title), "by-batch", (i, width) => renderBatchPlot(columns[i], width));
  byId("batch-legend").append(...createVerdictKeys());
}
if (data.trends) byId("trend-charts").append(...data.trends.charts.map(renderTrendPlot));
