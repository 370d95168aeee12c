# RSeQC needs a .bai index, limited to contigs under 512 Mb. Otherwise the scan computes the curve.
USES_RSEQC = max(PLAN.genome.contigs.values(), default=0) < 2**29
# Each job records its tool's version. BBDuk, STAR and FastQC print the version in their output.
VERSION_FILES = {
    tool: f"work/samples/{{key}}/{tool}.version"
    for tool in ("samtools", "picard", "htseq", *(["rseqc"] if USES_RSEQC else []))
}


rule fastqc:
    input:
        get_alignment_inputs(PROBES),
        raw=rules.check_reads.output.reads,
        trimmed=rules.bbduk_trim.output.reads,
    output:
        raw=directory("qc/{key}/fastqc_raw"),
        trimmed=directory("qc/{key}/fastqc_trimmed"),
    log:
        "logs/{key}/fastqc.log",
    conda:
        "../envs/fastqc.yaml"
    threads: 2
    resources:
        mem_mb=scale_resource(1200),
        runtime=scale_resource(15, per_gb=20),
    params:
        probes=PROBES,
    shell:
        """
        exec >{log} 2>&1
        mkdir -p {output.raw} {output.trimmed}
        options=(--nogroup --threads {threads} --dir {resources.tmpdir:q} --adapters {params.probes})
        fastqc "${{options[@]}}" --outdir {output.raw} {input.raw}/*.fastq.gz
        fastqc "${{options[@]}}" --outdir {output.trimmed} {input.trimmed}/*.fastq.gz
        """


rule alignments_scan:
    input:
        bam=rules.star_align.output.bam,
        summary=get_current_summary,
        features=FEATURES,
    output:
        scan="work/samples/{key}/scan.json",
        strand="work/samples/{key}/htseq_strand.txt",
        fingerprint=FINGERPRINT,
    log:
        "logs/{key}/alignments_scan.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(2200, per_gb=600),
        runtime=scale_resource(15, per_gb=2),
    shell:
        "step records.scan_for_tools bam={input.bam} features={input.features}"
        " summary={input.summary} fingerprint={output.fingerprint}"
        " scan={output.scan} htseq_strand={output.strand} 2> {log}"


rule samtools_rrna:
    """Count unique, then all rRNA fragments. uniq merges a fragment's adjacent records."""
    input:
        bam=rules.star_align.output.bam,
        features=FEATURES,
    output:
        counts="qc/{key}/rrna.txt",
        version="work/samples/{key}/samtools.version",
    log:
        "logs/{key}/samtools_rrna.log",
    conda:
        "../envs/samtools.yaml"
    resources:
        mem_mb=scale_resource(500),
        runtime=scale_resource(15, per_gb=3),
    shell:
        """
        exec 2>{log}
        intervals={input.features}/rrna.bed
        for mapq in 255 0; do
            if [ -s $intervals ]; then samtools view -q $mapq -L $intervals {input.bam}; fi \
                | cut -f 1 | uniq | wc -l
        done >{output.counts}
        samtools --version >{output.version}
        """


rule samtools_sort:
    """Sort for Picard; write a seeded subsample for RSeQC, with a 1% margin below the limit."""
    input:
        bam=rules.star_align.output.bam,
        star=rules.star_align.output.qc,
    output:
        bam=temp("work/samples/{key}/sorted.bam"),
        sampled=temp("work/samples/{key}/sampled.bam") if USES_RSEQC else [],
        index=temp("work/samples/{key}/sampled.bam.bai") if USES_RSEQC else [],
    log:
        "logs/{key}/samtools_sort.log",
    conda:
        "../envs/samtools.yaml"
    threads: 2
    resources:
        mem_mb=scale_resource(2500),
        runtime=scale_resource(15, per_gb=13),
    params:
        most=commands.GENE_BODY_FRAGMENTS,
        seed=SETTINGS["seed"],
    shell:
        """
        exec 2>{log}
        samtools sort -l 1 -@ {threads} -T {resources.tmpdir:q} -o {output.bam} {input.bam}
        [ "{output.sampled}" ] || exit 0
        fraction=$(LC_ALL=C awk -F '\\t' -v most={params.most} '
            /Uniquely mapped reads number|Number of reads mapped to multiple/ {{ aligned += $2 }}
            END {{ print (aligned > most ? 0.99 * most / aligned : 1) }}' {input.star}/Log.final.out)
        samtools view -1 --subsample $fraction --subsample-seed {params.seed} --write-index \
            -o {output.sampled}##idx##{output.index} {output.bam}
        """


rule picard_duplicates:
    input:
        rules.samtools_sort.output.bam,
    output:
        metrics="qc/{key}/picard.txt",
        version="work/samples/{key}/picard.version",
    log:
        "logs/{key}/picard_duplicates.log",
    conda:
        "../envs/picard.yaml"
    resources:
        mem_mb=scale_resource(3000, per_gb=500),
        runtime=scale_resource(15, per_gb=15),
    params:
        launcher=get_command("picard")[0],
        jar=lambda wildcards: shlex.join(get_command("picard")[1:]),
    shell:
        # The temporary directory is a Java option, since Picard's launcher splits paths at spaces.
        """
        exec >{log} 2>&1
        export JAVA_TOOL_OPTIONS="'-Djava.io.tmpdir=$TMPDIR' ${{JAVA_TOOL_OPTIONS:-}}"
        {params.launcher} -Xmx$(({resources.mem_mb} * 2 / 3))m {params.jar} MarkDuplicates \
            -I {input} -M {output.metrics} -O /dev/null --COMPRESSION_LEVEL 0 --VALIDATION_STRINGENCY SILENT \
            --READ_NAME_REGEX null
        grep 'Picard version' {log} >{output.version} || true
        """


rule rseqc_gene_body:
    """RSeQC writes log.txt to its working directory, and exits 1 if no read covers the genes."""
    input:
        bam=rules.samtools_sort.output.sampled,
        index=rules.samtools_sort.output.index,
        features=FEATURES,
    output:
        curve="qc/{key}/gene_body.txt",
        version="work/samples/{key}/rseqc.version",
    log:
        "logs/{key}/rseqc_gene_body.log",
    conda:
        "../envs/rseqc.yaml"
    resources:
        mem_mb=scale_resource(1500),
        runtime=scale_resource(120),
    params:
        command=lambda wildcards: get_command("rseqc"),
    shell:
        """
        exec >{log} 2>&1
        scratch=$(mktemp -d -p {resources.tmpdir:q}) && trap 'rm -rf "$scratch"' EXIT
        ln -s -r {input.bam} {input.index} {input.features}/gene_body.bed "$scratch"
        if (cd "$scratch" && {params.command:q} -i sampled.bam -r gene_body.bed -l 101 \
            --skip-plot -o curve); then
            cp "$scratch/curve.geneBodyCoverage.txt" {output.curve}
        else
            grep -q -E "no valid coverage|division by zero" {log} && touch {output.curve}
        fi
        {params.command:q} --version >{output.version}
        """


rule htseq_count:
    input:
        bam=rules.star_align.output.bam,
        gtf=rules.reference_annotation.output.gtf,
        strand=rules.alignments_scan.output.strand,
    output:
        counts="qc/{key}/htseq.txt",
        version="work/samples/{key}/htseq.version",
    log:
        "logs/{key}/htseq_count.log",
    conda:
        "../envs/htseq.yaml"
    resources:
        mem_mb=scale_resource(3000),
        runtime=scale_resource(20, per_gb=45),
    params:
        command=lambda wildcards: get_command("htseq"),
    shell:
        "{params.command:q} --order name --mode union --stranded $(cat {input.strand})"
        " {input.bam} {input.gtf} > {output.counts} 2> {log}"
        " && {params.command:q} --version > {output.version} 2>> {log}"


rule tools_record:
    input:
        summary=get_current_summary,
        fastqc_raw=rules.fastqc.output.raw,
        fastqc_trimmed=rules.fastqc.output.trimmed,
        trim=rules.bbduk_trim.output.report,
        star=rules.star_align.output.qc,
        scan=rules.alignments_scan.output.scan,
        rrna=rules.samtools_rrna.output.counts,
        picard=rules.picard_duplicates.output.metrics,
        htseq=rules.htseq_count.output.counts,
        rseqc=rules.rseqc_gene_body.output.curve if USES_RSEQC else [],
        versions=VERSION_FILES.values(),
        features=FEATURES,
    output:
        "work/records/fastq/{key}.json",
    log:
        "logs/{key}/tools_record.log",
    retries: 0
    localrule: True
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(500),
        runtime=scale_resource(10),
    params:
        versions=lambda wildcards, input: serialize_arguments(
            versions=dict(zip(VERSION_FILES, input.versions))
            | {"bbmap": input.trim, "star": f"{input.star}/Log.out"}
        ),
    shell:
        "step records.write_tools_record {params.versions:q}"
        " summary={input.summary} fastqc_raw={input.fastqc_raw}"
        " fastqc_trimmed={input.fastqc_trimmed} trim={input.trim}"
        " star={input.star}/Log.final.out scan={input.scan} rrna={input.rrna}"
        " picard={input.picard} htseq={input.htseq} rseqc={input.rseqc}"
        " features={input.features} record={output} 2> {log}"
