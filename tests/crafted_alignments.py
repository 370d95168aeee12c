"""Small annotations and BAMs for tests: explicit, or seeded with many edge cases."""

import random

import pysam

from rnaverdict.measure.reference import write_annotation, write_features

CONTIGS = {"chr1": 30_000, "chr2": 20_000, "bare": 5_000}


def format_gtf(*transcripts):
    """Return GTF for (gene, contig, strand, exons[, biotype]) tuples, with 1-based exons."""
    return "".join(
        f"{contig}\ttest\texon\t{start}\t{end}\t.\t{strand}\t.\t"
        f'gene_id "{gene}"; transcript_id "t{number}"; gene_biotype "{"".join(biotype)}";\n'
        for number, (gene, contig, strand, exons, *biotype) in enumerate(transcripts)
        for start, end in exons
    )


def make_features(directory, annotation, contigs=CONTIGS, **options):
    """Write the features and genes.gtf of `annotation`, a path or text, to `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    if isinstance(annotation, str):
        (directory / "given.gtf").write_text(annotation)
        annotation = directory / "given.gtf"
    write_annotation(annotation, contigs, directory / "genes.gtf", directory / "parsed.json")
    defaults = {"rrna_intervals": None, "gene_body_bed": None, "mito_contig": None}
    write_features(directory / "parsed.json", directory, **defaults | options)
    return directory


def format_sam_row(
    name, flag, position, cigar, *, contig="chr1", mapq=255, tags="NH:i:1", **overrides
):
    """Return a SAM row, by default with all bases A and of quality 40."""
    read = pysam.AlignedSegment()
    read.cigarstring = None if cigar == "*" else cigar
    bases = overrides.get("bases", "A" * (read.infer_query_length() or 10))
    qualities = overrides.get("qualities", "*" if bases == "*" else "I" * len(bases))
    mate = overrides.get("mate", ("*", 0, 0))
    fields = name, flag, contig, position, mapq, cigar, *mate, bases, qualities, *tags.split()
    return "\t".join(map(str, fields))


def write_bam(path, rows, contigs=CONTIGS, mode="wb"):
    header = pysam.AlignmentHeader.from_references(list(contigs), list(contigs.values()))
    with pysam.AlignmentFile(path, mode, header=header) as bam:
        for row in rows:
            bam.write(pysam.AlignedSegment.fromstring(row, header))
    return path


def generate_edge_case_annotation(seed):
    """Return GTF with genes that overlap on both strands, isoforms, unstranded genes and rRNA."""
    rng = random.Random(seed)
    transcripts = [
        ("rrna", "chr2", "+", [(2000, 3500)], "rRNA"),
        ("5S; copy", "chr1", "-", [(700, 820)], "rRNA"),
    ]
    for gene in range(30):
        contig, strand = rng.choice(["chr1", "chr2"]), rng.choice("++--.")
        origin = rng.randrange(1, CONTIGS[contig] - 4000)
        for _ in range(rng.randint(1, 3)):
            edges = sorted(rng.sample(range(origin, origin + 2500), 2 * rng.randint(1, 4)))
            transcripts.append((f"g{gene}", contig, strand, zip(*[iter(edges)] * 2, strict=True)))
    return format_gtf(*transcripts)


def generate_edge_case_fragments(seed, count, *, paired):
    """Return each fragment's SAM rows, grouped as by STAR. Few starts give many duplicates."""
    rng = random.Random(seed)
    fragments = []
    for number in range(count):
        hits = rng.choice([1, 1, 1, 1, 2, 3, 6])
        primary, rows = rng.randrange(hits), []
        for hit in range(hits):
            contig = rng.choice(list(CONTIGS))
            start = 1 + 97 * rng.randrange((CONTIGS[contig] - 2000) // 97)
            for flag, position, cigar, mate in _generate_reads(rng, start, paired):
                length = sum(size for size, kind in cigar if kind in "MIS=X")
                rows.append(
                    format_sam_row(
                        f"read{number}",
                        flag | (0x100 if hit != primary else 0),
                        position,
                        "".join(f"{size}{kind}" for size, kind in cigar),
                        contig=contig,
                        mapq={1: 255, 2: 3, 3: 1}.get(hits, 0),
                        tags=f"XA:Z:text ZB:B:s,1,2 NH:i:{hits}",
                        bases="".join(rng.choices("AAAC", k=length)),
                        qualities="".join(rng.choices("#'(-.12II", k=length)),
                        mate=mate,
                    )
                )
        fragments.append(rows)
    return fragments


def _generate_read(rng, start, reverse, gap, before_gap=35):
    """Return flag, position, CIGAR and mate. Clipping does not move the unclipped start."""
    left, right = (rng.choice([0, 0, 0, 3, 8]) for _ in range(2))
    after = (50 - before_gap - right, rng.choice("MM=X"))
    cigar = [(left, "S"), (before_gap - left, "M"), gap, after, (right, "S")]
    return 0x10 * reverse, start + left, [op for op in cigar if op and op[0]], ("*", 0, 0)


def _generate_reads(rng, start, paired):
    gap = rng.choice([None, None, None, (2, "I"), (3, "D"), (97, "N"), (700, "N")])
    first, second = rng.choice([(0x40, 0x80), (0x80, 0x40)])
    if not paired or rng.random() < 0.15:
        flag, *rest = _generate_read(rng, start, rng.random() < 0.5, gap)
        return [(flag | (0x1 | 0x8 | first if paired else 0), *rest)]
    # Mates that overlap have their gap at the same position.
    shift = rng.choice([0, 10, 25, 970])
    left = _generate_read(rng, start, rng.random() < 0.05, gap)
    right = _generate_read(rng, start + shift, rng.random() < 0.95, gap, 35 - shift % 970)
    proper = 0x2 if rng.random() < 0.9 else 0
    ends = [read[1] + sum(n for n, kind in read[2] if kind in "MDN=X") for read in (left, right)]
    span = max(ends) - min(left[1], right[1])
    return [
        (0x1 | proper | mate_flag | read[0] | 2 * mate[0], read[1], read[2], ("=", mate[1], size))
        for mate_flag, read, mate, size in (
            (first, left, right, span),
            (second, right, left, -span),
        )
    ]
