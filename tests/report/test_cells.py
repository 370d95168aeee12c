import numpy as np
import pandas as pd
import pytest
from cell_data import convert_to_seurat, simulate_experiment

from rnaverdict import cell_qc
from rnaverdict.report.cells import html
from rnaverdict.report.cells.experiment import plot_embeddings
from rnaverdict.report.cells.html import write_report

SPECIAL_CHARACTER_NAME = "<script>alert(1)</script> $x^$ é"


def test_report_lists_flagged_samples_first_and_escapes_names(tmp_path, open_report):
    table = simulate_experiment(damaged_fraction=[0.05, 0.3, 0.05, 0.05], cell_count=400)
    table["sample_id"] = table["sample_id"].replace({"s1": SPECIAL_CHARACTER_NAME})
    table["batch"] = table["sample_id"].map(
        {"s0": "_NA", SPECIAL_CHARACTER_NAME: SPECIAL_CHARACTER_NAME}
    )
    table["doublet"] = table["sample_id"] == "s3"
    result = cell_qc(table)
    result.write(tmp_path)
    write_report(tmp_path)

    page = open_report(tmp_path / "report.html")
    assert f"Kept {(~result.cells['outlier']).sum():,} of 1,600" in page.inner_text(".lead")
    assert page.locator("h2").first.inner_text() == "Flagged samples"
    assert page.locator("table").first.locator("a").all_inner_texts() == [
        "s3",
        SPECIAL_CHARACTER_NAME,
    ]
    short_link, long_link = page.locator("table").first.locator("a").all()
    assert long_link.bounding_box()["height"] == short_link.bounding_box()["height"]
    alt_texts = page.eval_on_selector_all("img", "images => images.map(image => image.alt)")
    assert {
        "MMD between samples",
        "MDS of the samples",
        f"Cells of {SPECIAL_CHARACTER_NAME}",
    } <= set(alt_texts)


@pytest.mark.parametrize(("first_value", "color_bar_count"), [("0.5", 1), ("81e3104049863b72", 0)])
def test_annotation_gets_color_bar_only_if_numeric(first_value, color_bar_count):
    ages = [first_value, *map(str, range(20))]
    samples = pd.DataFrame({"annotation_age": ages, "sample_id": ages, "mds_1": range(21)})
    samples = samples.assign(mds_2=0, group="SG1", verdict="PASS", outlier_pct=0, fitted_cells=9)
    # Five panels, plus the color bars of outlier_pct and fitted_cells.
    assert len(plot_embeddings(samples, "MDS", {"metrics": []}).axes) == 7 + color_bar_count


@pytest.mark.parametrize("settings", [{"metrics": ["log_counts"], "k": 1}, {"rule": "chi2"}])
def test_report_renders_single_small_sample(tmp_path, settings):
    cell_qc(simulate_experiment(sample_count=1, cell_count=9), **settings).write(tmp_path)
    write_report(tmp_path)
    text = (tmp_path / "report.html").read_text()
    assert "too few cells to tell outliers" in text
    assert "MMD between samples" not in text


def test_raw_input_report_fits_mobile_and_print_layouts(tmp_path, open_report, monkeypatch):
    monkeypatch.setattr(html, "MAX_PLOTTED_SAMPLES", 2)
    cells = convert_to_seurat(
        simulate_experiment(damaged_fraction=[0, 0, 0.3], sample_count=3, cell_count=300)
    ).assign(cell_type=SPECIAL_CHARACTER_NAME)
    counts = np.random.default_rng(0).poisson(20, 3000)
    empty_droplets = {
        "orig.ident": "s0",
        "nCount_RNA": counts,
        "nFeature_RNA": counts,
        "percent.mt": 0,
    }
    cell_qc(pd.concat([cells, pd.DataFrame(empty_droplets).rename(index=str)])).write(tmp_path)
    write_report(tmp_path)

    page = open_report(tmp_path / "report.html")
    assert "of 900 cells" in page.inner_text(".lead")
    alt_texts = page.eval_on_selector_all("img", "images => images.map(image => image.alt)")
    assert {"Knee plots", "Loss by cell type"} <= set(alt_texts)
    assert [text for text in alt_texts if "Cells of" in text] == ["Cells of s2", "Cells of s0"]
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 300})
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    overflow_script = "boxes => boxes.filter(box => box.scrollHeight > box.clientHeight + 1).length"
    assert page.eval_on_selector_all(".scroll, details", overflow_script) == 0
