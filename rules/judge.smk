COHORT = result_files.WORKFLOW_COHORT if PLAN.samples else SETTINGS["metrics"]
JUDGE_SETTINGS = select_settings(
    SETTINGS,
    *("reference", "gene_body", "expression", "cutoffs", "model", "labels", "decisions", "title"),
    *("marker_genes", "contaminant_genes", "ugp_limit", "shared_subjects", "reset_settings"),
    *("cutoff_rule", "warn_alpha", "fail_alpha", "limits", "seed"),
    *(() if PLAN.samples else ("samples", "protocol")),
)
JUDGE_STAMP = STAMPS.make_settings_stamp("judge", {"metrics": COHORT, **JUDGE_SETTINGS})


rule judge:
    input:
        get_rerun_trigger(JUDGE_STAMP),
        COHORT if PLAN.samples else [],
    output:
        [update(name) for name in PLAN.bulk_tables],
        stamp=JUDGE_STAMP.path,
    log:
        "logs/judge.log",
    localrule: True
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(2000 + 2 * len(SAMPLE_KEYS)),
        runtime=scale_resource(30),
    params:
        settings=defer_arguments(source=COHORT, config=JUDGE_SETTINGS),
        stamp=JUDGE_STAMP.format_json,
    shell:
        "step judge.judge_cohort {params.settings:q} out=. 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"
