"""The registry of per-sample tables. A new entry needs no other code to be stored and read.

A record holds each array as columns; a cohort and the file `<name>.tsv` concatenate the samples.
"""

SAMPLE_ARRAYS: dict[str, dict[str, type]] = {
    "contaminants": {"organism": str, "kind": str, "fragments": int, "pct": float},
    "unnamed_sequences": {"sequence": str, "fragments": int, "pct": float},
    "biotypes": {"biotype": str, "fragments": int, "pct": float},
    "saturation": {"fragments": int, "positions": int, "genes": int},
    "identity": {
        "other": str,
        "sites": int,
        "discordance": float,
        "relation": str,
        "expected": str,
    },
    # Manual decisions, with the verdict, causes and data id that each applies to.
    "sign_off": dict.fromkeys(
        ("decision", "note", "by", "verdict", "causes", "data_id", "status"), str
    ),
}
ARRAY_FILES = tuple(f"{name}.tsv" for name in SAMPLE_ARRAYS)
