// The QC-DR view: the only view that shows its flags and cutoffs.
function renderFlagHeatmap(columns, availableWidth) {
  const [left, height] = [230, 22];
  const width = Math.min(28, (Math.max(availableWidth, 760) - left - 4) / allRows.length);
  const named = width >= 13;
  const bottom = (columns.length + 1) * height + 4;
  const parts = columns.map((column, i) => [
    createLabel(left - 8, i * height + 15, column.title, { anchor: "end" }),
    svg("rect", { x: left, y: i * height, width: width * allRows.length, height: height - 1, fill: data.flagFills.pass }),
  ]);
  parts.push(createLabel(left - 8, bottom - 7, "Verdict", { anchor: "end", bold: true }));
  data.heatmapOrder.forEach((row, position) => {
    const [x, verdict] = [left + position * width, data.verdict[row]];
    const cell = (y, size, fill) => svg("rect", { x, y, width: width - (named ? 1 : 0), height: size, fill });
    const cells = [cell(0, bottom, "transparent")];
    columns.forEach(({ flags }, i) => {
      const size = flags[row] === "warn" ? height / 2 : height - 1;
      const fill = { warn: "#f2b632", fail: data.colours.FAIL, NA: "white" }[flags[row]];
      if (fill) cells.push(cell((i + 1) * height - 1 - size, size, fill));
    });
    const size = named ? height : { PASS: 2, WARN: height / 2 }[verdict] ?? height;
    cells.push(cell(bottom - size, size, data.markColours[verdict]));
    if (named) {
      cells.push(createLabel(x + width / 2, bottom - 7, data.signs[verdict], { anchor: "middle", colour: verdict === "WARN" ? "black" : "white" }));
      cells.push(svg("rect", { x: x + width - 1, width: 1, height: bottom, fill: "white" }));
      const name = createLabel(0, 0, truncateText(data.samples[row], 26), { anchor: "end", size: 11 });
      cells.push(populateNode(name, { transform: `translate(${x + width / 2 + 4} ${bottom + 6}) rotate(-60)` }, []));
    }
    parts.push(linkToSample(svg("g", {}, cells), row));
  });
  // Reserve the height of the longest rotated name.
  const below = named ? 14 + 6.2 * Math.min(26, Math.max(...data.samples.map((name) => name.length))) : 0;
  const full = left + width * allRows.length;
  return populateNode(createFigure(full, bottom + below, parts), { style: `min-width: ${full}px; max-width: ${full}px` }, []);
}

function renderSamplePanels(row) {
  const panels = data.panels.map(({ base, batches, samples }) => {
    const shapes = [...base, ...batches[data.batchOf[row]], ...samples[row]];
    return populateNode(createFigure(...data.panelSize, shapes.map((each) => renderShape(each))), { class: "panel" }, []);
  });
  if (!panels.length) return [createNote("None of QC-DR's metrics was measured.")];
  return [html("p", { class: "controls" }, createLineKeys(data.legend)), html("div", { class: "panels" }, panels)];
}

const flaggedColumns = data.columns.filter((column) => column.flags).sort((a, b) => a.flagRank - b.flagRank);
byId("heatmap-section").hidden = flaggedColumns.length === 0;
renderResponsive(byId("heatmap"), (width) => renderFlagHeatmap(flaggedColumns, width));
bindChartToMenu("panel-sample", data.heatmapOrder.map((row) => data.samples[row]), "cohort-panels", (i) => renderSamplePanels(data.heatmapOrder[i]));
