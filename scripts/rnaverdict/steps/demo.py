"""The demo's steps: simulate its reads, and compare its verdicts with the planted faults."""

from pathlib import Path

from rnaverdict.schema.errors import InputError
from rnaverdict.schema.files import read_tsv_rows, write_text


def simulate_demo(plan: Path, out: Path) -> None:
    """Simulate the samples of `plan` into the directory `out`."""
    from rnaverdict.simulate.reads import simulate_reads

    simulate_reads(out, plan=plan)


def run_self_test(truth: Path, verdicts: Path, result: Path) -> None:
    """Check `verdicts` against `truth`, and write `result` or raise InputError.

    Each planted fault must FAIL with its own cause first, and each clean sample must PASS or WARN.
    """
    expected_rows, actual_rows = read_tsv_rows(truth), read_tsv_rows(verdicts)
    mismatches = []
    for name, row in expected_rows.items():
        verdict, cause = actual_rows[name]["verdict"], actual_rows[name]["causes"].split(",")[0]
        is_clean = row["fault"] == "none"
        if not (
            verdict in ("PASS", "WARN") if is_clean else (verdict, cause) == ("FAIL", row["cause"])
        ):
            mismatches.append(
                f"{name} (planted fault: {row['fault']}) got {verdict}, cause {cause}"
            )
    if mismatches:
        raise InputError(
            f"Self-test failed: {'; '.join(mismatches)}. See logs/ and the tools' versions."
        )
    fault_count = sum(row["fault"] != "none" for row in expected_rows.values())
    write_text(
        f"Self-test passed: all {fault_count} faults planted in the simulated reads got FAIL with "
        f"the right cause, and none of the {len(expected_rows) - fault_count} clean samples did.\n",
        result,
    )
