"""Cell loss per user-defined cell type. These types do not affect the calls."""

from typing import Any

import pandas as pd

# A type gets a warning if its loss exceeds WARN_LOST_PCT and WARN_RATIO times that of the rest.
WARN_LOST_PCT, WARN_RATIO = 10, 2
MIN_CELLS = 20
MAX_LISTED_TYPES = 8


def compute_loss_by_type(cells: pd.DataFrame) -> list[dict[Any, Any]]:
    """Return one record per cell type, by descending loss. Doublets are ignored."""
    if "cell_type" not in cells:
        return []
    typed_cells = cells[(cells["cell_type"] != "") & (cells["reason"] != "doublet")]
    by_type = typed_cells.groupby("cell_type")
    table = pd.DataFrame({"cells": by_type.size(), "lost": by_type["outlier"].sum()})
    table["lost_pct"] = 100 * table["lost"] / table["cells"]
    table["mad_outlier_pct"] = 100 * by_type["mad_outlier"].mean()
    reason_counts = typed_cells.value_counts(["cell_type", "reason"]).reset_index()
    table["main_reason"] = reason_counts.drop_duplicates("cell_type").set_index("cell_type")[
        "reason"
    ]
    other_types_lost_pct = (
        100 * (table["lost"].sum() - table["lost"]) / (len(typed_cells) - table["cells"])
    )
    limit = (WARN_RATIO * other_types_lost_pct).fillna(0).clip(lower=WARN_LOST_PCT)
    table["warning"] = (table["lost_pct"] > limit) & (table["cells"] >= MIN_CELLS)
    table = table.sort_values("lost_pct", ascending=False, kind="stable").reset_index()
    return table.astype(object).where(table.notna(), None).to_dict("records")


def build_loss_notices(type_records: list[dict[Any, Any]]) -> list[str]:
    """Return a notice that lists the `type_records` with a warning, or [] if none has one."""
    descriptions = [
        f"{row['cell_type']} ({row['lost_pct']:.0f}% of {row['cells']:,}, {row['main_reason']})"
        for row in type_records
        if row["warning"]
    ]
    notice = (
        f"{len(descriptions)} cell type(s) lose far more than the others: "
        f"{'; '.join(descriptions[:MAX_LISTED_TYPES])}. Check that these cells are damaged, and "
        "not just small or rich in mitochondria."
    )
    return [notice] if descriptions else []
