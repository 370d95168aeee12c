"""The steps of a judgement, in order: read, align with the baseline, decide, flag and sign off."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnaverdict.cohort.cutoff_table import UserCutoffs
from rnaverdict.cohort.data_ids import add_data_ids, match_samples
from rnaverdict.cohort.labels import get_sample_labels
from rnaverdict.cohort.metric_table import parse_plain_user_columns
from rnaverdict.cohort.read import list_sources, make_rereadable, read_baseline, read_cohort
from rnaverdict.cohort.results_directory import find_fingerprints
from rnaverdict.readers.decisions import DECISION_HEADERS, read_decisions
from rnaverdict.readers.tables.frames import Sources, open_source
from rnaverdict.schema.cohort import Cohort
from rnaverdict.schema.errors import InputError, format_name_list
from rnaverdict.schema.metrics import DECIMALS, METRICS, RELATIVE_METRICS
from rnaverdict.schema.migrations import get_redefined_metrics
from rnaverdict.schema.notices import Notice
from rnaverdict.schema.record import PASS_VERSIONS
from rnaverdict.schema.result_files import GENOTYPE_COMPARISON_FILE
from rnaverdict.schema.threads import limit_blas_threads
from rnaverdict.verdict.baseline import (
    align_baseline,
    align_protocols,
    fill_protocol,
    find_failed_samples,
    find_query_samples,
    select_peers,
)
from rnaverdict.verdict.baseline_snapshot import anonymize_baseline, restore_baseline
from rnaverdict.verdict.basis import Basis, LoadedOptions, StoredOption, load_options
from rnaverdict.verdict.decide import Outcome, decide_verdicts
from rnaverdict.verdict.endpoints import compute_endpoints, find_genes
from rnaverdict.verdict.expression import compute_expression_histogram
from rnaverdict.verdict.flags import MIN_BACKGROUND, assign_flags, find_cutoffs
from rnaverdict.verdict.gene_body import compare_curves
from rnaverdict.verdict.rejudging import (
    describe_changed_verdicts,
    inherit_options,
    retain_stored_verdicts,
)
from rnaverdict.verdict.result import Judgement
from rnaverdict.verdict.results_reader import (
    STORED_FILE_OPTIONS,
    StoredResults,
    get_input_results,
    read_previous_results,
)
from rnaverdict.verdict.score.storage import load_model
from rnaverdict.verdict.score.validation import validate_scores
from rnaverdict.verdict.settings import SETTING_NAMES, Settings
from rnaverdict.verdict.sign_off import SIGN_OFF, apply_decisions
from rnaverdict.verdict.trends import build_drift_notices, find_trends

FILE_OPTIONS = ("samples", "gene_body", "expression", "decisions", *STORED_FILE_OPTIONS)
VALUE_OPTIONS = (*SETTING_NAMES, "reset_settings")


@dataclass(frozen=True)
class JudgementInputs:
    """The loaded inputs. `stored` has the input results, then those being replaced."""

    cohort: Cohort
    baseline: Cohort | None
    options: LoadedOptions
    stored: list[StoredResults]
    missing: set[str]
    reference_notices: list[Notice]


@limit_blas_threads()
def run_judgement(
    sources: Sources | None,
    options: dict[str, Any],
    output_directory: Path | None = None,
    *,
    has_own_fingerprints: bool = False,
) -> Judgement:
    """Judge `sources` with the `options` of `rnaverdict.judge`, where None means not given.

    The results in `output_directory` pass on their decisions and genotype comparison. With
    `has_own_fingerprints`, as in the workflow, that directory also holds the samples' fingerprints.
    """
    if unknown := [name for name in options if name not in (*FILE_OPTIONS, *VALUE_OPTIONS)]:
        raise InputError(
            f"Unknown option {format_name_list(unknown)}. Use {', '.join(VALUE_OPTIONS)}."
        )
    user_options = {name: value for name, value in options.items() if value is not None}
    if not list_sources(user_options.get("reference")):
        user_options.pop("reference", None)
    inputs = _read_inputs(sources, user_options, output_directory, has_own_fingerprints)
    cohort, baseline, loaded_options = inputs.cohort, inputs.baseline, inputs.options
    decisions = []
    if "decisions" in user_options:
        table = open_source(user_options["decisions"], "decisions", DECISION_HEADERS)
        decisions = read_decisions(table, cohort.metrics.index)

    model = load_model(loaded_options.model)
    peers = baseline and select_peers(baseline, cohort)
    outcome = decide_verdicts(cohort, peers, model, loaded_options.settings.limits)
    cohort, metrics = outcome.cohort, outcome.cohort.metrics
    endpoint_table, marked_genes = _compute_endpoints(cohort, baseline, loaded_options)
    if baseline and peers and baseline.expression is not None:
        cohort, baseline = _add_expression_measures(outcome, baseline, peers, endpoint_table["msc"])

    stored = [] if user_options.get("reset_settings") else inputs.stored
    genotyped, without_genotypes = _check_genotype_coverage(outcome, stored)
    verdicts, retained_notices = retain_stored_verdicts(
        outcome.verdicts,
        stored[: len(cohort.directories)],
        inputs.missing,
        without_genotypes,
        shared_subjects=loaded_options.settings.shared_subjects,
    )
    stored_decisions = [
        d for results in inputs.stored for d in results.read_decisions(cohort.data_ids)
    ]
    sign_off = apply_decisions(verdicts, cohort, stored_decisions, decisions)
    arrays = cohort.arrays | {SIGN_OFF: sign_off.table}
    cohort = replace(cohort, arrays={n: a for n, a in arrays.items() if n != SIGN_OFF or len(a)})

    # QC-DR's flags take the whole background, its FAILs included.
    background, user_cutoffs = (
        (baseline or cohort).measured,
        loaded_options.cutoffs or UserCutoffs(),
    )
    cutoffs = find_cutoffs(background, user_cutoffs, loaded_options.settings)
    flags = assign_flags(metrics, cutoffs, background)
    trends = find_trends(cohort, baseline)
    notices = [
        *describe_changed_verdicts(verdicts["verdict"], inputs.stored),
        *retained_notices,
        *sign_off.notices,
        *cohort.notices,
        *_describe_baseline(baseline, cohort, inputs.reference_notices),
        *user_cutoffs.notices,
        *_describe_missing_columns(cohort),
        *_describe_previews(cohort),
        *_describe_unflagged_metrics(metrics, flags),
        *build_drift_notices(trends),
    ]
    validation = None
    if loaded_options.labels is not None:
        predictors = metrics[list(METRICS)].join(endpoint_table)
        validation = validate_scores(verdicts[["quality_score"]], loaded_options.labels, predictors)
        # The table may label a whole facility's samples, whose names must not be stored.
        loaded_options = replace(
            loaded_options, labels=get_sample_labels(metrics.index, loaded_options.labels)
        )
        notices.append(Notice("validation", validation.summary, severity="info"))
    return Judgement(
        verdicts=verdicts.join(sign_off.columns).reset_index(),
        metrics=parse_plain_user_columns(metrics).reset_index(),
        flags=flags.reset_index(),
        cutoffs=cutoffs.reset_index(),
        endpoints=endpoint_table.reset_index(),
        validation=validation,
        notice_details=[*notices, *outcome.notices],
        reference_notices=inputs.reference_notices,
        cohort=cohort,
        reference=baseline,
        basis=Basis(
            loaded_options, outcome.genotypes, genotyped, sorted(inputs.missing), sign_off.inactive
        ),
        model_description=model.description,
        marked_genes=marked_genes,
        evidence=outcome.evidence,
        trends=trends,
    )


def _read_inputs(
    sources: Sources | None,
    user_options: dict[str, Any],
    output_directory: Path | None,
    has_own_fingerprints: bool,
) -> JudgementInputs:
    tables = {
        n: make_rereadable(user_options[n])
        for n in ("gene_body", "expression")
        if n in user_options
    }
    cohort = read_cohort(sources, samples=user_options.get("samples"), **tables)
    stored = get_input_results(cohort)
    options, missing = user_options, set[str]()
    if not user_options.get("reset_settings"):
        options, missing = inherit_options(stored, user_options, len(list_sources(sources)))
    for name in STORED_FILE_OPTIONS:
        if name not in user_options and isinstance(options.get(name), dict):
            options[name] = StoredOption(options[name])
    loaded_options = load_options(options)

    inherited_ids: dict[str, str] = {}
    if output_directory and output_directory.resolve() not in map(Path.resolve, cohort.directories):
        previous, inherited_ids = read_previous_results(output_directory, cohort)
        stored.append(previous)
        cohort = _add_previous_genotypes(cohort, output_directory, has_own_fingerprints)
    cohort = add_data_ids(fill_protocol(cohort, loaded_options.settings.protocol), inherited_ids)
    if (pairs := cohort.arrays.get("identity")) is not None:
        # Release 0.2.0 listed a baseline's samples here.
        own_pairs = pairs[pairs["other"].isin(cohort.metrics.index)]
        cohort = replace(cohort, arrays=cohort.arrays | {"identity": own_pairs})

    baseline, reference_notices = None, []
    if isinstance(reference := options.get("reference"), StoredOption):
        if (
            loaded_options.settings.shared_subjects
            and not stored[0].basis["options"]["shared_subjects"]
        ):
            raise InputError(
                f"{stored[0].directory} holds its baseline without subject names. Give "
                "--reference again with --shared-subjects."
            )
        baseline, cohort, is_exact = restore_baseline(
            reference, cohort, has_new_expression="expression" in user_options
        )
        missing |= set() if is_exact else {"reference"}
    elif reference is not None:
        baseline = read_baseline(reference, cohort, **tables)
        reference_notices = [notice.add_prefix("In the reference") for notice in baseline.notices]
        cohort, baseline = _prepare_baseline(cohort, baseline, loaded_options.settings)
    if baseline is not None:
        # A sheet's other rows may be the baseline's samples.
        unlisted = [notice for notice in cohort.notices if notice.code == "samples_without_metrics"]
        reference_notices += unlisted
        cohort = replace(cohort, notices=tuple(n for n in cohort.notices if n not in unlisted))
        shared_subjects = loaded_options.settings.shared_subjects
        baseline = anonymize_baseline(baseline, cohort, shared_subjects=shared_subjects)
    cohort = _add_comparative_metrics(cohort, baseline)
    return JudgementInputs(cohort, baseline, loaded_options, stored, missing, reference_notices)


def _add_previous_genotypes(cohort: Cohort, directory: Path, has_fingerprints: bool) -> Cohort:
    if has_fingerprints:
        cohort = replace(cohort, fingerprints=find_fingerprints(directory, cohort.measured.index))
    if not (directory / GENOTYPE_COMPARISON_FILE).exists():
        return cohort
    return replace(
        cohort, genotype_files=(*cohort.genotype_files, directory / GENOTYPE_COMPARISON_FILE)
    )


def _prepare_baseline(
    cohort: Cohort, baseline: Cohort, settings: Settings
) -> tuple[Cohort, Cohort]:
    """Return `cohort` and `baseline`, made comparable, with the baseline's FAILs marked."""
    cohort, baseline = align_protocols(cohort, baseline)
    shared_ids = {s: cohort.data_ids[q] for s, q in match_samples(baseline, cohort).items()}
    baseline = add_data_ids(replace(baseline, data_ids=baseline.data_ids | shared_ids))
    aligned = _add_comparative_metrics(align_baseline(cohort, baseline), None)
    failed_samples = find_failed_samples(baseline, settings.limits)
    return cohort, replace(aligned, failed_samples=failed_samples)


def _add_comparative_metrics(cohort: Cohort, baseline: Cohort | None) -> Cohort:
    """Return `cohort` with its histogram and the metrics that depend on other samples."""
    if cohort.expression is not None:
        cohort = replace(cohort, histogram=compute_expression_histogram(cohort.expression))
    metrics = cohort.metrics.copy()
    if cohort.gene_body is not None:
        cohort = replace(cohort, gene_body=cohort.gene_body.round(DECIMALS))
        metrics[list(RELATIVE_METRICS)] = compare_curves(cohort, baseline)
    elif baseline is not None:
        # A table's own values were computed against other samples than the baseline.
        metrics[list(RELATIVE_METRICS)] = np.nan
    return replace(cohort, metrics=metrics.round(dict.fromkeys(METRICS, DECIMALS)))


def _compute_endpoints(
    cohort: Cohort, baseline: Cohort | None, options: LoadedOptions
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Return the endpoints, and the ids of the marker and contaminant genes that have counts."""
    markers, contaminants = options.gene_lists.values()
    table = compute_endpoints(
        cohort.metrics,
        cohort.expression,
        genes=cohort.genes,
        markers=markers,
        contaminants=contaminants,
        ugp_limit=options.settings.ugp_limit,
        baseline_counts=baseline.expression if baseline else None,
    )
    if "unique_positions" in get_redefined_metrics(cohort.measurement, {"versions": PASS_VERSIONS}):
        table["ugp"] = np.nan
    if baseline is not None and baseline.expression is None:
        # Computed here, it would depend on the other samples of this run.
        stored = cohort.get_expression_measure("msc")
        table["msc"] = np.nan if stored is None else stored
    if cohort.expression is None:
        return table, {}
    return table, {
        kind: list(find_genes(genes, cohort.expression.index, cohort.genes))
        for kind, genes in (("marker", markers), ("contaminant", contaminants))
        if genes
    }


def _add_expression_measures(
    outcome: Outcome, baseline: Cohort, peers: Cohort, msc: pd.Series
) -> tuple[Cohort, Cohort]:
    """Return the cohort and `baseline`, each with its rows of the outcome's measures."""
    samples, measures = outcome.cohort.measured.index, outcome.expression_measures
    query_rows = measures.iloc[: len(samples)].set_axis(samples).assign(msc=msc[samples])
    peer_rows = measures.iloc[len(samples) :].set_axis(peers.measured.index)
    return (
        replace(outcome.cohort, expression_measures=query_rows),
        replace(baseline, expression_measures=peer_rows),
    )


def _check_genotype_coverage(
    outcome: Outcome, stored: list[StoredResults]
) -> tuple[list[str], list[StoredResults]]:
    """Return the samples that ever had genotypes, and the `stored` results that have lost any."""
    cohort, examined_ids = outcome.cohort, set(outcome.genotypes.examined)
    measured = set(cohort.measured.index)
    examined = {sample for sample in measured if cohort.data_ids[sample] in examined_ids}
    lost = [
        measured.intersection(map(results.names.get, results.basis["genotyped"])) - examined
        for results in stored
    ]
    affected = [results for results, samples in zip(stored, lost, strict=True) if samples]
    return sorted(examined.union(*lost)), affected


def _describe_baseline(
    baseline: Cohort | None, cohort: Cohort, reference_notices: list[Notice]
) -> list[Notice]:
    if baseline is None:
        return []
    notices = list(baseline.notices)
    if count := len(baseline.failed_samples):
        message = f"Baseline samples that FAIL, and so are no peers: {count:,}."
        notices.append(Notice("baseline_failures", message, severity="info"))
    if count := len(find_query_samples(baseline, cohort)):
        is_peer = find_query_samples(select_peers(baseline, cohort), cohort)
        role = "are among their own peers, as it has too few others" if is_peer else "are no peers"
        message = f"{count:,} of these samples are in the baseline too, and {role}."
        notices.append(Notice("query_in_baseline", message))
    if reference_notices:
        hint = (
            "Further notes can name samples of the reference, so they are only printed "
            "(by the workflow, to logs/judge.log)."
        )
        notices.append(Notice("reference_notes", "", hint, severity="info"))
    return notices


def _describe_previews(cohort: Cohort) -> list[Notice]:
    previews = list(cohort.metrics.index[cohort.metrics["preview_reads"].notna()])
    if cohort.counts is None or not previews:
        return []
    message = (
        "The counts of a preview are a subsample, and are not delivered: "
        f"{format_name_list(previews)}."
    )
    return [Notice("preview_not_delivered", message, "Run without --preview for counts_kept.tsv.")]


def _describe_missing_columns(cohort: Cohort) -> list[Notice]:
    """Report samples that a table has no column for, so that a misspelled name is seen."""
    measured = cohort.measured.index
    tables = {"gene-body curve": cohort.gene_body, "expression data": cohort.histogram}
    return [
        Notice(
            "missing_table_columns",
            f"There is no {title} for {format_name_list(absent)}.",
        )
        for title, table in tables.items()
        if table is not None and (absent := list(measured.difference(table.columns, sort=False)))
    ]


def _describe_unflagged_metrics(metrics: pd.DataFrame, flags: pd.DataFrame) -> list[Notice]:
    names = [n for n in flags if metrics[n].notna().any() and flags[n].isna().all()]
    if not names:
        return []
    return [
        Notice(
            "no_flags",
            f"Flags need at least {MIN_BACKGROUND} values in the background, so there are none "
            f"for: {'; '.join(METRICS[name].label for name in names)}.",
            "Give a reference that has these metrics, or your own cutoffs.",
        )
    ]
