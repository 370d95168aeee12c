rule fast_record:
    input:
        bam="bam/{key}.bam",
        summary=get_current_summary,
        features=FEATURES,
    output:
        record="work/records/fastq/{key}.json",
        fingerprint=FINGERPRINT,
    log:
        "logs/{key}/fast_record.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(2200, per_gb=600),
        runtime=scale_resource(15, per_gb=2),
    shell:
        "step records.write_fast_record summary={input.summary} bam={input.bam}"
        " features={input.features} fingerprint={output.fingerprint}"
        " record={output.record} 2> {log}"
