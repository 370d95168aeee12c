from labeled_cohorts import make_labeled_table

from rnaverdict.cli import main


def test_training_page_fits_mobile_viewport_and_defines_its_terms(tmp_path, open_report):
    make_labeled_table()[0].to_csv(tmp_path / "metrics.csv", index=False)
    command = ["train", tmp_path / "metrics.csv", "--endpoint", "ugp", "--out", tmp_path / "model"]
    assert main(list(map(str, command))) == 0
    page = open_report(tmp_path / "model" / "report.html")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    text = page.inner_text("body")
    assert text.index("positions (UGP)") + len("positions (") == text.index("UGP")
    evaluations = page.locator("#performance td:nth-child(2)").all_inner_texts()
    assert evaluations[:2] == ["out of bag", "leaving one batch out"]
    for link in page.locator("nav.sections a").all():
        assert page.locator(link.get_attribute("href")).is_visible()
