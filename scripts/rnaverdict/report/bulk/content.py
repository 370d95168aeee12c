"""The per-sample arrays as page data. Each list has one entry, or None, per sample."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from rnaverdict.report.bulk.results import ReportData
from rnaverdict.report.bulk.shapes import make_axis
from rnaverdict.report.bulk.wording import format_values

MAX_NAMED_BIOTYPES = 7
# A saturation curve ends at this multiple of the sample's depth.
MAX_DEPTH_FACTOR = 10
SATURATION_TITLES = {"positions": "Distinct positions", "genes": "Detected genes"}
CONTAMINANT_PCT_NOTE = (
    "The share is of the library's fragments that the screen recognises as this organism. It knows "
    "most organisms only by their ribosomal or mitochondrial RNA, so the true share can be far "
    "higher; the unaligned share shows how much room there is for it."
)


def build_library_content(results: ReportData) -> dict[str, Any]:
    """Return the contaminant, sequence, biotype and saturation data in `results`."""
    arrays, samples = results.arrays, results.metrics.index
    content: dict[str, Any] = {}
    if "contaminants" in arrays:
        content["contaminants"] = _format_screen_hits(arrays["contaminants"], samples)
        content["unaligned"] = format_values("aligned_pct", 100 - results.metrics["aligned_pct"])
        content["shareMeans"] = CONTAMINANT_PCT_NOTE
    if "unnamed_sequences" in arrays:
        content["sequences"] = _format_screen_hits(arrays["unnamed_sequences"], samples)
    if "biotypes" in arrays:
        content["biotypes"] = _summarize_biotypes(arrays["biotypes"], samples)
    if "saturation" in arrays:
        content["saturation"] = _build_saturation_plots(arrays["saturation"], samples)
        content["deepest"] = MAX_DEPTH_FACTOR
    return content


def _group_by_sample(item_samples: pd.Index, items: Iterable[Any], samples: pd.Index) -> list[Any]:
    grouped: dict[str, list[Any]] = {}
    for sample, item in zip(item_samples, items, strict=True):
        grouped.setdefault(sample, []).append(item)
    return [grouped.get(sample) for sample in samples]


def _format_screen_hits(table: pd.DataFrame, samples: pd.Index) -> list[Any]:
    formatted = table.assign(
        share=[f"{pct:.3g}%" for pct in table["pct"]],
        fragments=[f"{count:,}" for count in table["fragments"]],
    )
    return _group_by_sample(table.index, formatted.to_dict("records"), samples)


def _summarize_biotypes(table: pd.DataFrame, samples: pd.Index) -> dict[str, Any]:
    """Return percentages of the `MAX_NAMED_BIOTYPES` largest biotypes and of the remainder."""
    pcts = table.pivot_table("pct", "sample", "biotype", aggfunc="sum", fill_value=0)
    pcts = pcts[pcts.sum().sort_values(ascending=False, kind="stable").index]
    largest, remainder = pcts.iloc[:, :MAX_NAMED_BIOTYPES], pcts.iloc[:, MAX_NAMED_BIOTYPES:]
    if not remainder.empty:
        largest = largest.assign(**{"all others": remainder.sum(axis=1)})
    rows = dict(zip(largest.index, largest.round(1).to_numpy().tolist(), strict=True))
    return {
        "names": [name.replace("_", " ") for name in largest],
        "shares": [rows.get(sample) for sample in samples],
    }


def _build_saturation_plots(table: pd.DataFrame, samples: pd.Index) -> list[dict[str, Any]]:
    table = table.sort_values("fragments", kind="stable")
    return [
        {
            "title": title,
            "axes": [make_axis(table[c], max_ticks=5, from_zero=True) for c in ("fragments", name)],
            "curves": _group_by_sample(
                table.index, table[["fragments", name]].to_numpy().tolist(), samples
            ),
        }
        for name, title in SATURATION_TITLES.items()
    ]
