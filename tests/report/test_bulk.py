"""The bulk reports of simulated cohorts, as files and in a browser."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from simulated_tables import (
    make_count_table,
    make_gene_body_table,
    make_metric_table,
    make_sample_names,
)

from rnaverdict.report.bulk import write_reports
from rnaverdict.report.bulk.content import MAX_DEPTH_FACTOR
from rnaverdict.report.page import strip_directories
from rnaverdict.verdict.combine import TITLES
from rnaverdict.verdict.evidence import build_matrix_plot, build_scatter_plot
from rnaverdict.verdict.heatmap import order_heatmap_rows
from rnaverdict.verdict.results_writer import judge_files

SPECIAL_NAMES = [
    "</script><b>x",
    "=1+1",
    "007",
    "NA",
    'é "Ж" $x$',
    "样本",
    "long_name_" * 9,
    "a&b#c %41",
]
FAILED = ["S20", "S27", "S30"]
MOBILE_VIEWPORT = {"width": 360, "height": 740}
PANELS = [
    "Sequencing depth",
    "Trimming",
    "Alignment",
    "Exons",
    "Ribosomal RNA",
    "Contamination",
    "Gene expression",
    "Gene-body coverage",
]
# The overlapping text pairs within each SVG, and the texts that overflow it.
FIND_TEXT_OVERLAPS = """() => [...document.querySelectorAll("svg[viewBox]")].flatMap((figure) => {
  const frame = figure.getBoundingClientRect();
  const texts = [...figure.querySelectorAll("text:not([transform])")]
    .map((text) => [text.textContent, text.getBoundingClientRect()]);
  const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
  return texts.flatMap(([words, a], i) => [
    ...texts.slice(0, i)
      .filter(([, b]) => shared(a, b, "left", "right") > 1 && shared(a, b, "top", "bottom") > 3)
      .map(([other]) => [words, other]),
    ...(a.left < frame.left - 8 || a.right > frame.right + 8 ? [[words]] : []),
  ]);
})"""
# For each sample: the causes that its page plots, and whether any element marks it WARN or FAIL.
INSPECT_SAMPLE_PAGES = """() => {
  const bad = [data.markColours.WARN, data.markColours.FAIL].map((c) => `[fill="${c}"]`).join();
  const isBad = (node) => node.matches(bad) || /✕|! WARN|\\bdrop\\b/.test(node.textContent);
  const shown = allRows.map((row) => {
    navigate(getSampleHash(row));
    const own = [...document.querySelectorAll(`#overview [data-row="${row}"], #sample-name`)];
    const plots = [...document.querySelectorAll("#sample .decisive figure")];
    const outcomes = document.querySelector(".checks").textContent;
    const marked = own.some(isBad) || /✕|!|past a limit/.test(outcomes);
    return { plotted: plots.map((plot) => plot.dataset.cause), marked };
  });
  navigate("");
  return shown;
}"""
# WCAG's contrast ratio of an element's text on its background.
COMPUTE_CONTRAST = """(node) => {
  const luminance = (colour) => colour.match(/\\d+/g).slice(0, 3).map((part) => part / 255)
    .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const { color, backgroundColor } = getComputedStyle(node);
  const ratio = luminance(color) / luminance(backgroundColor);
  return Math.max(ratio, 1 / ratio);
}"""


def judge_and_report(directory, metrics, **config):
    metrics.to_csv(directory / "table.csv", index=False)
    judge_files(directory / "table.csv", directory / "out", config)
    write_reports(directory / "out")
    return directory / "out"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Thirty samples in two batches. Those of `FAILED` have a hundredth of the others' reads."""
    directory = tmp_path_factory.mktemp("report")
    names = dict(zip(make_sample_names(30), SPECIAL_NAMES, strict=False))
    metrics = (
        make_metric_table(30).replace({"Sample": names}).assign(RIN=8.5, group=["a", "b"] * 15)
    )
    metrics.loc[metrics["Sample"].isin(FAILED), metrics.columns.str.startswith("#")] //= 100
    (directory / "signed.csv").write_text("sample,decision,note,by\nS30,keep,only <biopsy>,Ana\n")
    return judge_and_report(
        directory,
        metrics,
        gene_body=make_gene_body_table(30).rename(columns=names),
        expression=make_count_table(30).rename(columns=names),
        marker_genes=["gene1", "gene2"],
        contaminant_genes=["gene3"],
        decisions=directory / "signed.csv",
        title="Liver <study>",
    )


@pytest.fixture
def page(results, open_report):
    return open_report(results / "report.html")


def read_pdf_pages(path):
    if shutil.which("pdftotext") is None:
        pytest.skip("pdftotext is not on PATH")
    text = subprocess.run(["pdftotext", "-raw", path, "-"], capture_output=True, check=True).stdout
    return text.decode().split("\f")[:-1]


def print_to_text(page, tmp_path):
    page.pdf(path=tmp_path / "printed.pdf", format="A4")
    return "".join(read_pdf_pages(tmp_path / "printed.pdf"))


def get_table_samples(page):
    return page.locator("#samples td:first-child").all_inner_texts()


def wait_for_redraw(page):
    """Wait three animation frames: charts redraw one frame after their ResizeObserver fires."""
    for _ in range(3):
        page.evaluate("new Promise(requestAnimationFrame)")


def wait_for_sample_page(page, name):
    return page.locator("#sample-name").filter(has_text=name).wait_for()


def test_page_starts_with_title_date_and_verdicts(page, results):
    text = page.inner_text("body")
    assert re.match(r"Liver <study>\s+\d+ \w+ 20\d\d · 30 samples", text)
    assert page.inner_text("#headline") == "27 of 30 samples passed"
    assert sorted(page.locator(".problems .name").all_inner_texts()) == FAILED
    assert "Kept by Ana: only <biopsy>" in page.inner_text(".problems")
    assert str(results.parent) not in (results / "report.html").read_text()
    assert not re.search(r"low_depth|_pct|--\w", text)
    assert set(SPECIAL_NAMES) <= set(get_table_samples(page)) and "RIN" in page.inner_text(
        "#samples thead"
    )
    for link in page.locator("nav.sections a:not(.apart)").all():
        assert page.locator(link.get_attribute("href")).is_visible()
    page.evaluate("document.body.append(...Object.keys(data.signs).map(createBadge))")
    assert all(b.evaluate(COMPUTE_CONTRAST) >= 4.5 for b in page.locator("body > .badge").all())


def test_failed_sample_plot_shows_the_limit_in_its_reason(page):
    page.evaluate("navigate", "sample=S20")
    limit = re.search(r"fail below ([\d,]+)", page.inner_text(".facts"))[1].replace(",", "")
    assert f"fail < {int(limit) / 1e6:.2f} M" in page.inner_text(".decisive figcaption")
    assert page.locator("#sample .panel:visible").count() == 0


def test_script_cohort_plots_each_cause_and_marks_no_passing_sample(
    real_data, tmp_path, open_report
):
    qcdr = real_data / "qcdr"
    judge_files(qcdr / "script_metrics.csv", tmp_path, {"gene_body": qcdr / "script_gene_body.csv"})
    write_reports(tmp_path)
    page = open_report(tmp_path / "report.html")
    verdicts = pd.read_csv(tmp_path / "verdicts.tsv", sep="\t", keep_default_na=False)
    flags = pd.read_csv(tmp_path / "flags.tsv", sep="\t")
    passed = verdicts["verdict"] == "PASS"
    assert (flags[passed] == "fail").any(axis=None)
    for row, page_state in enumerate(page.evaluate(INSPECT_SAMPLE_PAGES)):
        causes = {TITLES[name] for name in verdicts.at[row, "causes"].split(",") if name}
        assert set(page_state["plotted"]) == causes
        assert page_state["marked"] != passed[row]
    page.fill("#search", "batch_05 FAIL")
    in_batch = verdicts["sample"].str.contains("B05") & (verdicts["verdict"] == "FAIL")
    assert sorted(get_table_samples(page)) == sorted(verdicts["sample"][in_batch]) != []


def test_unknown_cause_is_rendered_by_plot_kind(results, tmp_path, open_report):
    directory = shutil.copytree(results, tmp_path / "out")
    stored = json.loads((directory / "plot_data.json").read_text())
    cause_fields = {"cause": "new", "title": "a new cause"}
    axes = [("across", np.arange(30)), ("upwards", [np.nan, *range(29)])]
    pairs = np.array([[0, 0.5, np.nan], [0.5, 0, 0.1], [np.nan, 0.1, 0]])
    stored["evidence"]["plots"] = [
        cause_fields | build_scatter_plot("Two values", *axes, ["female", "male", None] * 10),
        cause_fields | build_matrix_plot("Discordance", ["S20", "S21", "of the reference"], pairs),
    ]
    (directory / "plot_data.json").write_text(json.dumps(stored))
    verdicts = directory / "verdicts.tsv"
    verdicts.write_text(verdicts.read_text().replace("low_depth", "new"))
    write_reports(directory)
    page = open_report(directory / "report.html")
    wait_for_redraw(page)
    scatter, matrix = page.locator("#decisive figure").all_text_contents()
    assert all(
        fragment in scatter for fragment in ("A new cause", "across", "upwards", "female", "S27")
    )
    assert all(fragment in matrix for fragment in ("Discordance", "of the reference", "not known"))
    assert "upwards" in read_pdf_pages(directory / "qcdr_report.pdf")[0]


def test_the_table_is_searched_filtered_and_sorted(page):
    page.fill("#search", "batch2 FAIL")
    assert sorted(get_table_samples(page)) == ["S27", "S30"]
    page.select_option("#filter-group", "a")
    assert get_table_samples(page) == ["S27"]
    page.click("#clear")
    page.select_option("#filter-verdict", "PASS")
    page.select_option("#filter-batch", "batch2")
    assert sorted(get_table_samples(page)) == ["S25", "S26", "S28", "S29"]
    page.locator(".chips a").first.click()
    assert (
        sorted(get_table_samples(page)) == FAILED
        and "depth" in page.input_value("#filter-cause").lower()
    )
    page.click("#clear")
    for end in (slice(3), slice(-3, None)):
        page.click("#samples th:has-text('Sequenced fragments')")
        assert sorted(get_table_samples(page)[end]) == FAILED


def test_sample_urls_support_history_navigation(page):
    for name in SPECIAL_NAMES:
        page.locator("#samples").get_by_role("link", name=name, exact=True).click()
        wait_for_sample_page(page, name)
        page.go_back()
        page.locator("#samples").wait_for()
    page.go_forward()
    page.reload()
    assert page.inner_text("#sample-name") == f"{SPECIAL_NAMES[-1]} ✓ PASS"


def test_next_button_steps_through_failed_samples(page):
    order = page.locator(".problems .name").all_inner_texts()
    page.locator(".problems .name").first.click()
    for name in order:
        wait_for_sample_page(page, name)
        page.click("#next")
    page.click("#close")
    assert page.is_visible(".problems")


def test_menus_match_plots_after_back_navigation(page):
    page.select_option("#centroid-sample", label="S27 (FAIL)")
    page.select_option("#pca-colour", label="batch")
    assert "S27" in page.text_content("#centroid") and "batch2" in page.inner_text("#pca-legend")
    page.goto("about:blank")
    page.go_back()
    wait_for_redraw(page)
    selected_sample = (
        page.locator("#centroid-sample option:checked").text_content().rsplit(" ", 1)[0]
    )
    assert f"{selected_sample}, log2" in page.text_content("#centroid")
    by_batch = page.locator("#pca-colour option:checked").text_content() == "batch"
    assert ("batch2" in page.inner_text("#pca-legend")) == by_batch


def test_the_expression_plots_name_samples_and_genes(page):
    assert page.locator("#pca [data-row]").count() == 30
    assert set(FAILED) <= set(page.locator("#pca text").all_text_contents())
    assert set(FAILED) <= set(page.locator("#correlation text").all_text_contents())
    assert "gene3" in page.text_content("#centroid")
    assert page.evaluate(FIND_TEXT_OVERLAPS) == []


def test_the_stored_correlations_and_components_are_those_of_log_cpm(results):
    stored = json.loads((results / "plot_data.json").read_text())["expression_map"]
    levels = np.log2(1 + 1e6 * make_count_table(30) / make_count_table(30).sum())
    order = stored["correlation"]["order"]
    expected = levels[levels.mean(axis=1) >= 1].corr().iloc[order, order]
    np.testing.assert_allclose(stored["correlation"]["values"], expected, atol=1e-3)
    left, spread, _ = np.linalg.svd(levels.T - levels.mean(axis=1), full_matrices=False)
    points = np.abs(stored["pca"]["points"])
    np.testing.assert_allclose(points, np.abs(left * spread)[:, :2], atol=0.01)


def test_downloaded_decisions_round_trip_through_judge(page, results, tmp_path):
    page.get_by_label("Keep S20").click()
    page.keyboard.type('said "fine"')
    page.locator("#samples").get_by_role("link", name=SPECIAL_NAMES[4]).click()
    page.locator("#sample").get_by_text("Drop", exact=True).click()
    page.click("#unsaved")
    page.fill("#decided-by", "Bo")
    page.reload()
    assert page.inner_text("#kept-count") == "28 of 30 samples kept."
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(tmp_path / "decisions.tsv")
    judge_files(results, tmp_path / "out", {"decisions": tmp_path / "decisions.tsv"})
    table = pd.read_csv(tmp_path / "out" / "verdicts.tsv", sep="\t", keep_default_na=False)
    rows = table.query("decision_by != ''")[["sample", "decision", "decision_note", "decision_by"]]
    assert rows.to_numpy().tolist() == [
        [SPECIAL_NAMES[4], "drop", "", "Bo"],
        ["S20", "keep", 'said "fine"', "Bo"],
        ["S30", "keep", "only <biopsy>", "Ana"],
    ]


def test_the_qcdr_view_keeps_its_panels_flags_and_heatmap(page):
    page.click("nav .apart")
    page.click("#heatmap [data-row='19']")
    assert page.locator("#sample .panel > text:first-child").all_text_contents() == PANELS
    assert "✕ fail" in page.locator("#sample .panel:visible").first.text_content()
    assert page.evaluate(FIND_TEXT_OVERLAPS) == []
    page.click("#evidence-tab")
    assert "Base quality" in page.inner_text("#sample-body p:has-text('not in the tables')")


def test_every_view_fits_mobile_viewport(page):
    page.set_viewport_size(MOBILE_VIEWPORT)
    assert page.locator(".problems .advice").first.bounding_box()["width"] > 300
    for url_fragment in ("", "qcdr", "sample=S20", "qcdr=S20", f"sample={SPECIAL_NAMES[6]}"):
        page.evaluate("navigate", url_fragment)
        wait_for_redraw(page)
        assert page.evaluate("document.documentElement.scrollWidth") == MOBILE_VIEWPORT["width"]
        assert page.evaluate(FIND_TEXT_OVERLAPS) == []
    close = page.locator("#close").bounding_box()
    assert close["x"] >= 0 and close["x"] + close["width"] <= MOBILE_VIEWPORT["width"]


def test_a_sample_prints_each_of_its_panels_once(page, tmp_path):
    page.evaluate("navigate", "sample=S20")
    lines = print_to_text(page, tmp_path)
    assert [len(re.findall(f"(?m)^{title}( ✕ fail| ! warn)?$", lines)) for title in PANELS] == [
        1
    ] * 8
    assert "S21" not in lines


def test_paginated_table_prints_all_rows(tmp_path, open_report):
    page = open_report(judge_and_report(tmp_path, make_metric_table(320)) / "report.html")
    assert page.inner_text("#row-count") == "300 of 320 shown"
    text = print_to_text(page, tmp_path)
    assert "320 of 320 shown" in text
    assert set(re.findall(r"(S\d+) ✓ PASS keep", text)) == set(make_sample_names(320))


def test_trends_are_charted_with_the_drifted_metric_first(tmp_path, open_report):
    metrics = make_metric_table(72).assign(run=np.repeat([f"week{n}" for n in range(1, 7)], 12))
    metrics.loc[60:, "# Aligned Reads Overlapping rRNA"] *= 3
    page = open_report(judge_and_report(tmp_path, metrics) / "report.html")
    assert "Run 'week6' has drifted" in page.inner_text(".notices")
    assert page.locator("#trends figcaption").all_inner_texts() == ["Drifted: week6"]
    assert page.locator("#trends figure").first.text_content().startswith("rRNA")
    assert page.evaluate(FIND_TEXT_OVERLAPS) == []


def test_library_content_is_rendered(results, tmp_path, open_report):
    arrays = {
        "contaminants": "organism,fragments,pct\nS21,Mycoplasma <x>,1234,0.5",
        "unnamed_sequences": "sequence,fragments,pct\nS21,ACGTTGCA,99,0.1",
        "biotypes": "biotype,fragments,pct\nS21,protein_coding,90,90\nS21,lncRNA,10,10",
        "saturation": "fragments,positions,genes\nS21,100,90,40\nS21,200,150,50",
    }
    directory = shutil.copytree(results, tmp_path / "out")
    for name, text in arrays.items():
        (directory / f"{name}.tsv").write_text(f"sample,{text}\n".replace(",", "\t"))
    write_reports(directory)
    page = open_report(directory / "report.html")
    cells = page.locator("#content td").all_inner_texts()
    assert cells == ["S21", "Mycoplasma <x>", "0.5%", "1,234", "NA"]
    page.evaluate("navigate", "sample=S21")
    wait_for_redraw(page)
    for fragment in ("Unaligned share", "ACGTTGCA", "protein coding 90%", "Saturation"):
        assert fragment in page.inner_text("#sample-body")
    page.evaluate("navigate", "sample=S22")
    assert "Mycoplasma" not in page.inner_text("#sample-body")


def test_max_depth_factor_matches_saturation_depths():
    from rnaverdict.measure.alignments.saturation import DEPTHS

    assert max(DEPTHS) == MAX_DEPTH_FACTOR


def test_results_of_the_first_release_still_give_reports(tmp_path, open_report):
    stored = Path(__file__).parents[1] / "fixtures" / "results_format_1"
    judge_files(stored, tmp_path, {}, report=write_reports)
    page = open_report(tmp_path / "report.html")
    assert len(get_table_samples(page)) == 6
    page.locator("#samples .name").first.click()
    page.click("#qcdr-tab")
    assert page.locator("#sample .panel > text:first-child").all_text_contents() == PANELS


def test_the_pdf_has_the_verdicts_first_and_a_page_for_each_sample(results):
    pages = read_pdf_pages(results / "qcdr_report.pdf")
    cover, samples = pages[0], pages[-30:]
    assert cover.startswith("Liver <study>") and "27 of 30 samples passed" in cover
    assert all(f"FAIL {name}" in cover for name in FAILED) and "Ana: only" in cover
    assert all(
        fragment in pages[-31] for fragment in ("QC-DR view", "Flag cutoffs", "heatmap", "S20")
    )
    assert all(title in samples[19] for title in [*PANELS, "S20", "FAIL", "QC-DR view"])
    assert SPECIAL_NAMES[4] in samples[4]
    assert "<U+6837><U+672C>" in samples[5]
    assert str(results.parent) not in "".join(pages)


def test_strip_directories_keeps_only_the_file_name():
    message = "/data/run 7/a_b.fq.gz: cut short at 3/4 of it."
    assert strip_directories(message) == "a_b.fq.gz: cut short at 3/4 of it."


def test_report_has_full_reasons_and_no_cli_hints(tmp_path):
    metrics = make_metric_table(1).assign(
        status="unreadable", status_reason="Cut. It is full_length"
    )
    page = (
        judge_and_report(tmp_path, pd.concat([metrics, make_metric_table(2)[1:]])) / "report.html"
    ).read_text()
    assert "Cut. It is full_length." in page and "absolute limits alone" in page
    assert "--reference" not in page
    assert "--reference" in next(tmp_path.rglob("provenance.json")).read_text()


def test_workbook_keeps_names_as_text_and_colors_flags(results):
    rows = list(openpyxl.load_workbook(results / "flags.xlsx").active.iter_rows(min_row=2))
    assert [(row[0].value, row[0].data_type) for row in rows[:8]] == [
        (n, "s") for n in SPECIAL_NAMES
    ]
    passed, failed = rows[0][1], rows[19][1]
    assert (passed.value, failed.value) == ("pass", "fail")
    assert passed.fill.fgColor.rgb != failed.fill.fgColor.rgb


@pytest.mark.parametrize("columns, panels", [(3, 1), (11, 6)])
def test_one_sample_has_the_panels_of_its_columns(tmp_path, open_report, columns, panels):
    page = open_report(
        judge_and_report(tmp_path, make_metric_table(1).iloc[:, :columns]) / "report.html"
    )
    page.evaluate("navigate", "qcdr=S01")
    assert page.locator("#sample .panel").count() == panels
    assert page.evaluate(FIND_TEXT_OVERLAPS) == []


def test_heatmap_order_is_by_severity_then_cluster():
    rows = ["pppp", "ffpp", "pppf", "ppff", "ffwp", "pwff"]
    levels = {"p": "pass", "w": "warn", "f": "fail"}
    order = order_heatmap_rows(pd.DataFrame([[levels[letter] for letter in row] for row in rows]))
    assert order[4:] == [2, 0]
    assert {frozenset(order[:2]), frozenset(order[2:4])} == {frozenset({1, 4}), frozenset({3, 5})}
