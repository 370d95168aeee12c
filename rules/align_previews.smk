# The fast engine's previews are trimmed one by one, and aligned in batches.


rule preview_trim:
    input:
        get_sample_files,
        get_alignment_inputs(ADAPTERS, SCREEN),
        get_rerun_trigger(STAMPS.reads),
    output:
        reads=mark_temp_unless("keep_trimmed_reads", directory(TRIMMED_READS)),
        summary=PLAN.read_summary_path,
        stamp=STAMPS.reads.path,
    log:
        "logs/{key}/preview_trim.log",
    priority: -1
    conda:
        "../envs/rnaverdict.yaml"
    threads: 2
    resources:
        mem_mb=scale_resource(1300 + PLAN.preview_mb),
        runtime=scale_resource(15, per_gb=3),
    params:
        library=get_library_arguments,
        stamp=STAMPS.reads.format_json,
        screen=SCREEN,
        adapters=ADAPTERS,
    shell:
        "step previews.trim_preview {params.library:q} adapters={params.adapters}"
        " screen={params.screen} threads={threads} reads={output.reads} summary={output.summary}"
        " 2> {log} && echo {params.stamp:q} > {output.stamp}"


rule preview_align:
    input:
        filter_generated_paths([STAR_INDEX]),
        get_stale_batch_trigger,
        reads=expand_batch_paths(TRIMMED_READS),
        summaries=expand_batch_paths(PLAN.read_summary_path),
    output:
        temp(directory(PREVIEW_BAMS)),
    log:
        "logs/preview_align_{batch}.log",
    conda:
        "../envs/fast.yaml"
    threads: 8
    resources:
        mem_mb=add_index_memory(PLAN, scale_resource(2000)),
        runtime=scale_resource(20 + 3 * BATCHES.max_fragments // 1_000_000, per_gigabase=3),
    params:
        batch=lambda wildcards, input: serialize_arguments(
            keys=BATCHES.get_sample_keys(wildcards.batch),
            reads=list(input.reads),
            summaries=list(input.summaries),
            index=STAR_INDEX,
        ),
    shell:
        "step previews.align_previews {params.batch:q} threads={threads}"
        " scratch={resources.tmpdir:q} out={output} 2> {log}"


rule preview_keep:
    """Move a sample's BAM out of its batch: a batch job cannot declare per-sample outputs."""
    input:
        get_rerun_trigger(STAMPS.alignment),
        batch=get_batch_directory,
    output:
        bam=mark_temp_unless("keep_bam", "bam/{key}.bam"),
        qc=directory("qc/{key}/fast"),
        stamp=STAMPS.alignment.path,
    log:
        "logs/{key}/preview_keep.log",
    priority: 1
    localrule: True
    conda:
        "../envs/fast.yaml"
    resources:
        mem_mb=scale_resource(100),
        runtime=scale_resource(10),
    params:
        stamp=STAMPS.alignment.format_json,
    shell:
        """
        exec 2>{log}
        mkdir -p {output.qc} && cp {input.batch}/Log.out {output.qc}
        mv {input.batch}/{wildcards.key}.bam {output.bam} && touch {output.bam}
        echo {params.stamp:q} >{output.stamp}
        """
