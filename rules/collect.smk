RUN_METADATA = {
    **{key: SETTINGS[key] for key in ("engine", "preview", "protocol", "seed", "mito_contig")},
    "snakemake": snakemake_package.__version__,
    "notices": list(map(asdict, PLAN.genome.notices)),
    "checksums": PLAN.genome.checksums,
}
COLLECT_STAMP = STAMPS.make_settings_stamp(
    "collect", {**RUN_METADATA, "samples": SETTINGS["samples"], "failures": PLAN.failed_samples}
)


rule collect:
    input:
        get_rerun_trigger(COLLECT_STAMP),
        sheet=filter_generated_paths([SETTINGS["samples"]]),
        records=[PLAN.samples[key].record for key in SAMPLE_KEYS],
        features=FEATURES,
    output:
        cohort=directory("work/cohort"),
        stamp=COLLECT_STAMP.path,
    log:
        "logs/collect.log",
    localrule: True
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(1000 + 2 * len(SAMPLE_KEYS)),
        runtime=scale_resource(30),
    params:
        cohort=defer_arguments(
            sheet=SETTINGS["samples"],
            failures=failures.FAILURES_PATH if PLAN.failed_samples else None,
            run=RUN_METADATA,
        ),
        stamp=COLLECT_STAMP.format_json,
    shell:
        "step collect.collect_records {params.cohort:q} features={input.features}"
        " out={output.cohort} 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"
