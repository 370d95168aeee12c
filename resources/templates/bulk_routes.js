// Hash routing: #sample=NAME, #qcdr=NAME, #qcdr, or a section of the overview.
const VIEWS = ["overview", "qcdr-view", "sample"];
const pageTitle = document.title;
// `list` is the hash and scroll position to restore when a sample's page closes.
const routeState = { hash: null, view: null, list: { hash: "#verdicts", top: 0 } };

function parseSampleHash() {
  // URLSearchParams would decode + as a space.
  const query = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const tab = ["sample", "qcdr"].find((name) => data.samples.includes(query.get(name)));
  return tab && { tab, row: data.samples.indexOf(query.get(tab)) };
}

function renderRoute() {
  const [hash, sample, previousView] = [location.hash, parseSampleHash(), routeState.view];
  if (hash === routeState.hash) return;
  const viewId = sample ? "sample" : hash === "#qcdr" ? "qcdr-view" : "overview";
  if (sample && previousView && previousView !== "sample") routeState.list = { hash: routeState.hash, top: scrollY };
  Object.assign(routeState, { hash, view: viewId });
  for (const id of VIEWS) byId(id).hidden = id !== viewId;
  document.title = sample ? `${data.samples[sample.row]} · ${pageTitle}` : pageTitle;
  if (sample) drawSample(sample.row, sample.tab);
  if (sample && previousView !== "sample") byId("sample-name").focus({ preventScroll: true });
  if (previousView === "sample" && hash === routeState.list.hash) scrollTo(0, routeState.list.top);
  else if (viewId === "overview" && hash !== "#verdicts" && byId(hash.slice(1))) byId(hash.slice(1)).scrollIntoView();
  else scrollTo(0, 0);
}

function navigate(hash) {
  location.hash = hash;
  renderRoute();
}

document.addEventListener("click", ({ target }) => {
  const selected = target.closest("[data-row]");
  if (selected && !target.closest("a")) navigate(getSampleHash(Number(selected.dataset.row), routeState.view === "qcdr-view" ? "qcdr" : "sample"));
});
addEventListener("keydown", ({ key }) => key === "Escape" && routeState.view === "sample" && navigate(routeState.list.hash));
addEventListener("hashchange", renderRoute);
byId("close").addEventListener("click", () => navigate(routeState.list.hash));
history.scrollRestoration = "manual";
drawChoices();
saveLocalDecisions();
renderRoute();
