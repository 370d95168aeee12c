rule fast_align:
    input:
        get_rerun_trigger(STAMPS.alignment),
        get_alignment_inputs(ADAPTERS, SCREEN, FEATURES, STAR_INDEX, include_reads=True),
    output:
        bam=mark_temp_unless("keep_bam", "bam/{key}.bam"),
        trimmed=directory(TRIMMED_READS) if SETTINGS["keep_trimmed_reads"] else [],
        qc=directory("qc/{key}/fast"),
        summary=PLAN.read_summary_path,
        stamp=STAMPS.alignment.path,
    log:
        "logs/{key}/fast_align.log",
    priority: -1
    conda:
        "../envs/fast.yaml"
    threads: 8
    resources:
        mem_mb=add_index_memory(PLAN, scale_resource(3500, per_gb=600)),
        runtime=scale_resource(20, per_gb=40, per_gigabase=3),
    params:
        lanes=lambda wildcards: serialize_arguments(lanes=PLAN.samples[wildcards.key].lanes),
        index=lambda wildcards: STAR_INDEX,
        stamp=STAMPS.alignment.format_json,
        screen=SCREEN,
        adapters=ADAPTERS,
        features=FEATURES,
    shell:
        "step align.trim_and_align {params.lanes:q} adapters={params.adapters}"
        " screen={params.screen} features={params.features}"
        " index={params.index:q} threads={threads} scratch={resources.tmpdir:q} bam={output.bam}"
        " trimmed_reads={output.trimmed} qc={output.qc} summary={output.summary} 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"
