rule ena_download:
    """Download a FASTQ file. A local rule, since compute nodes often have no internet access."""
    output:
        "downloads/{key}/{file}",
    log:
        "logs/{key}/download_{file}.log",
    priority: -3
    localrule: True
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(500),
        runtime=scale_resource(60, per_gb=30),
    params:
        url=lambda wildcards, output: PLAN.downloads[output[0]]["url"],
        md5=lambda wildcards, output: PLAN.downloads[output[0]]["md5"],
    shell:
        "step download.download_fastq url={params.url:q} md5={params.md5:q} target={output} 2> {log}"


rule reads_refresh:
    """Rerun only the FASTQ pass, for a sample aligned before the pass or its screen changed."""
    input:
        get_sample_files,
        summary=PLAN.read_summary_path,
        screen=SCREEN,
        adapters=ADAPTERS,
    output:
        REFRESHED_SUMMARY,
    log:
        "logs/{key}/reads_refresh.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(1300 + PLAN.preview_mb),
        runtime=scale_resource(15, per_gb=3),
    params:
        library=get_library_arguments,
    shell:
        "step reads.refresh_summary {params.library:q} screen={input.screen}"
        " adapters={input.adapters} summary={input.summary} refreshed={output} 2> {log}"


rule bam_record:
    input:
        get_rerun_trigger(STAMPS.bam),
        features=FEATURES,
        screen=SCREEN,
    output:
        record="work/records/bam/{key}.json",
        fingerprint=FINGERPRINT,
        stamp=STAMPS.bam.path,
    log:
        "logs/{key}/bam_record.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(3200, per_gb=400),
        runtime=scale_resource(20, per_gb=10),
    params:
        files=lambda wildcards: serialize_arguments(
            bam=PLAN.samples[wildcards.key].bam, fasta=SETTINGS["fasta"]
        ),
        stamp=STAMPS.bam.format_json,
    shell:
        "step records.write_bam_record {params.files:q} features={input.features}"
        " screen={input.screen} fingerprint={output.fingerprint}"
        " scratch={resources.tmpdir:q} record={output.record} 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"


rule samtools_keep_sorted:
    input:
        "bam/{key}.bam",
    output:
        bam="bam/{key}.sorted.bam",
        index="bam/{key}.sorted.bam.csi",
    log:
        "logs/{key}/samtools_keep_sorted.log",
    conda:
        "../envs/samtools.yaml"
    threads: 2
    resources:
        mem_mb=scale_resource(2500),
        runtime=scale_resource(20, per_gb=10),
    shell:
        """
        if [ -s {input} ]; then
            samtools sort -@ {threads} -T {resources.tmpdir:q} --write-index \
                -o {output.bam} {input} 2>{log}
        else
            touch {output} {log} # the sample could not be read
        fi
        """
