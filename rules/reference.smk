rule reference_annotation:
    input:
        get_rerun_trigger(STAMPS.annotation),
        filter_generated_paths([SETTINGS["gtf"], SETTINGS["fasta"]]),
    output:
        gtf=GENES_GTF,
        parsed="work/reference/annotation.json",
        stamp=STAMPS.annotation.path,
    log:
        "logs/reference_annotation.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(4000),
        runtime=scale_resource(20),
    params:
        files=defer_arguments(annotation=SETTINGS["gtf"], fasta=SETTINGS["fasta"]),
        stamp=STAMPS.annotation.format_json,
    shell:
        "step reference.prepare_annotation {params.files:q}"
        " gtf={output.gtf} parsed={output.parsed} 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"


rule reference_screen:
    input:
        get_rerun_trigger(STAMPS.screen),
        parsed=rules.reference_annotation.output.parsed,
    output:
        index=directory(SCREEN),
        stamp=STAMPS.screen.path,
    log:
        "logs/reference_screen.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(3000 + PLAN.screen_mb),
        runtime=scale_resource(20, per_gigabase=10),
    params:
        options=defer_arguments(
            fasta=SETTINGS["fasta"],
            **select_settings(
                SETTINGS,
                "rrna_intervals",
                "rrna_sequences",
                "contaminant_sequences",
                "mito_contig",
            ),
        ),
        stamp=STAMPS.screen.format_json,
    shell:
        "step reference.prepare_screen {params.options:q}"
        " parsed={input.parsed} out={output.index} 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"


rule reference_features:
    input:
        get_rerun_trigger(STAMPS.features),
        parsed=rules.reference_annotation.output.parsed,
        screen=SCREEN,
    output:
        features=directory(FEATURES),
        stamp=STAMPS.features.path,
    log:
        "logs/reference_features.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(4000),
        runtime=scale_resource(20),
    params:
        options=defer_arguments(
            rrna_intervals=SETTINGS["rrna_intervals"],
            gene_body_bed=SETTINGS["gene_body_bed"],
            mito_contig=SETTINGS["mito_contig"],
        ),
        stamp=STAMPS.features.format_json,
    shell:
        "step reference.prepare_features {params.options:q}"
        " parsed={input.parsed} rrna_loci={input.screen}/rrna_loci.bed out={output.features} 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"


rule reference_adapters:
    input:
        get_rerun_trigger(STAMPS.adapters),
    output:
        sequences=ADAPTERS,
        probes=PROBES,
        stamp=STAMPS.adapters.path,
    log:
        "logs/reference_adapters.log",
    localrule: True
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(500),
        runtime=scale_resource(10),
    params:
        file=defer_arguments(fasta=SETTINGS["adapters"]),
        stamp=STAMPS.adapters.format_json,
    shell:
        "step reference.prepare_adapters {params.file:q}"
        " plain={output.sequences} probes={output.probes} 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"


rule reference_genome:
    input:
        get_rerun_trigger(STAMPS.genome),
        filter_generated_paths([SETTINGS["fasta"]]),
    output:
        fasta=temp("work/reference/genome.fa"),
        stamp=STAMPS.genome.path,
    log:
        "logs/reference_genome.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(1000),
        runtime=scale_resource(20, per_gigabase=5),
    params:
        file=defer_arguments(fasta=SETTINGS["fasta"]),
        stamp=STAMPS.genome.format_json,
    shell:
        "step reference.prepare_genome {params.file:q}"
        " plain={output.fasta} 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"


rule star_index:
    input:
        get_rerun_trigger(STAMPS.star_index),
        lambda wildcards: [] if HOOKS.can_reuse_index() else GENES_GTF,
        fasta=rules.reference_genome.output.fasta,
    output:
        index=directory("star_index"),
        stamp=STAMPS.star_index.path,
    log:
        "logs/star_index.log",
    conda:
        "../envs/star.yaml"
    threads: 8
    resources:
        # Snakemake caps this at the run's memory limit, and the index is built to fit the cap.
        mem_mb=lambda wildcards, attempt: PLAN.dense_index_layout.build_mb + 2000 * attempt,
        runtime=scale_resource(30, per_gigabase=60),
    params:
        options=lambda wildcards, resources: PLAN.dense_index_layout.fit_to_memory(
            resources.mem_mb
        ).options,
        stamp=STAMPS.star_index.format_json,
        # STAR can abort when it inserts an empty set of junctions.
        annotation=["--sjdbGTFfile", GENES_GTF] if PLAN.is_demo or PLAN.genome.junctions else [],
        huge_pages=commands.HUGE_PAGES,
    shell:
        "mkdir -p {output.index} && GLIBC_TUNABLES={params.huge_pages}"
        " STAR --runMode genomeGenerate --runThreadN {threads}"
        " --genomeDir {output.index} --outFileNamePrefix {output.index}/"
        " --genomeFastaFiles {input.fasta} {params.annotation} {params.options} > {log} 2>&1"
        " && echo {params.stamp:q} > {output.stamp}"
