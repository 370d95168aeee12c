# An unreadable or empty sample is passed to the tools as empty files, so that no job fails.
# Early steps have a low priority, so that started samples finish first and free their disk space.
# The shell commands detect the number of mates, since one interleaved file yields two.

RAW_READS = "work/samples/{key}/raw"


rule check_reads:
    input:
        get_sample_files,
        get_alignment_inputs(ADAPTERS, SCREEN),
        get_rerun_trigger(STAMPS.reads),
    output:
        reads=temp(directory(RAW_READS)),
        summary=PLAN.read_summary_path,
        stamp=STAMPS.reads.path,
    log:
        "logs/{key}/check_reads.log",
    priority: -2
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(1300 + PLAN.preview_mb),
        runtime=scale_resource(15, per_gb=3),
    params:
        library=get_library_arguments,
        stamp=STAMPS.reads.format_json,
        screen=SCREEN,
        adapters=ADAPTERS,
    shell:
        "step reads.check_reads {params.library:q} screen={params.screen}"
        " adapters={params.adapters} reads={output.reads} summary={output.summary} 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"


rule bbduk_trim:
    input:
        get_alignment_inputs(ADAPTERS),
        reads=rules.check_reads.output.reads,
    output:
        reads=mark_temp_unless("keep_trimmed_reads", directory(TRIMMED_READS)),
        report="qc/{key}/trim.txt",
    log:
        "logs/{key}/bbduk_trim.log",
    priority: -1
    conda:
        "../envs/bbmap.yaml"
    threads: 4
    resources:
        mem_mb=scale_resource(2000),
        runtime=scale_resource(15, per_gb=15),
    params:
        options=commands.BBDUK_TRIM,
        adapters=ADAPTERS,
    shell:
        """
        mkdir -p {output.reads}
        for mate in 1 2; do
            name=reads_$mate.fastq.gz
            [ -e {input.reads}/$name ] || break
            files+=("in$mate={input.reads}/$name" "out$mate={output.reads}/$name")
        done
        bbduk.sh -Xmx$(({resources.mem_mb} * 2 / 3))m threads={threads} "${{files[@]}}" \
            interleaved=f ref={params.adapters} {params.options} 2>{log}
        cp {log} {output.report}
        """


rule star_align:
    """Align with STAR. cat writes the BAM, since STAR does not detect a full disk.

    --readFilesCommand is avoided: it needs named pipes and an executable scratch directory.
    """
    input:
        get_alignment_inputs(TRIMMED_READS, STAR_INDEX),
        get_rerun_trigger(STAMPS.alignment),
    output:
        bam=mark_temp_unless("keep_bam", "bam/{key}.bam"),
        qc=directory("qc/{key}/star"),
        stamp=STAMPS.alignment.path,
    log:
        "logs/{key}/star_align.log",
    conda:
        "../envs/star.yaml"
    threads: 8
    resources:
        mem_mb=add_index_memory(PLAN, scale_resource(3000)),
        runtime=scale_resource(20, per_gb=30, per_gigabase=3),
    params:
        index=lambda wildcards: STAR_INDEX,
        reads=TRIMMED_READS,
        options=commands.STAR_ALIGN,
        stamp=STAMPS.alignment.format_json,
        huge_pages=commands.HUGE_PAGES,
    shell:
        """
        exec 2>{log}
        scratch=$(mktemp -d -p {resources.tmpdir:q}) && trap 'rm -rf "$scratch"' EXIT
        mkdir -p {output.qc}
        mate_1={params.reads}/reads_1.fastq.gz mate_2={params.reads}/reads_2.fastq.gz
        [ -e $mate_1 ]
        exec 3< <(gzip -cd $mate_1) 4< <([ ! -e $mate_2 ] || gzip -cd $mate_2)
        export GLIBC_TUNABLES={params.huge_pages}
        STAR --runThreadN {threads} --genomeDir {params.index:q} {params.options} \
            --readFilesIn /dev/fd/3 $([ ! -e $mate_2 ] || echo /dev/fd/4) \
            --outTmpDir "$scratch/star" --outFileNamePrefix {output.qc}/ | cat >{output.bam}
        echo {params.stamp:q} >{output.stamp}
        """
