rule report:
    input:
        PLAN.bulk_tables,
    output:
        [update(name) for name in result_files.REPORT_FILES],
    log:
        "logs/report.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(2000 + 2 * len(SAMPLE_KEYS)),
        runtime=scale_resource(60),
    shell:
        "step report.publish_reports directory=. 2> {log}"


rule multiqc:
    input:
        PLAN.bulk_tables,
    output:
        [update(name) for name in result_files.MULTIQC_FILES],
    log:
        "logs/multiqc.log",
    conda:
        "../envs/multiqc.yaml"
    resources:
        mem_mb=scale_resource(2000 + 5 * len(SAMPLE_KEYS)),
        runtime=scale_resource(60),
    shell:
        "step multiqc.publish_multiqc directory=. > {log} 2>&1"
