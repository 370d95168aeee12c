"""GTF parser for the Ensembl, GENCODE, RefSeq, UCSC and StringTie dialects."""

import re
from collections.abc import Iterable
from pathlib import Path

from rnaverdict.readers.annotation.genes import Annotation, Gene
from rnaverdict.readers.annotation.rows import (
    EXON_TYPES,
    PART_TYPES,
    RNA_TYPES,
    FeatureRow,
    assemble_genes,
    create_bounds_by_transcript,
    fill_gene_attributes,
    get_first_attribute,
    parse_optional_span,
    parse_span,
    sanitize_attribute,
)
from rnaverdict.schema.errors import InputError

_VALUE = r' +(?:"([^"]*)"|([^";\s]*))'
_ATTRIBUTE = re.compile(r"\b(\w++)" + _VALUE)
# The lookbehind excludes `ref_gene_id`. It follows the literal, where it is fastest.
_GENE_ID = re.compile(r"gene_id(?<!\wgene_id)" + _VALUE)
_TRANSCRIPT_ID = re.compile(r"transcript_id(?<!\wtranscript_id)" + _VALUE)

_PART_TYPES = PART_TYPES | RNA_TYPES
_PARENT_TYPES = RNA_TYPES | {"gene", "transcript"}
_USED_TYPES = EXON_TYPES | PART_TYPES | _PARENT_TYPES
# Ensembl had the biotype in the source column until release 75.
_SOURCE_BIOTYPE = re.compile(r"protein_coding|\w*RNA|\w*pseudogene")


def read_gtf(path: Path, rows: Iterable[FeatureRow]) -> Annotation:
    """Build an Annotation from the GTF `rows` of `path`."""
    genes: dict[str, Gene] = {}
    inferred_biotypes: dict[str, str] = {}
    exons, parts = create_bounds_by_transcript(), create_bounds_by_transcript()
    # The rows of a transcript have a common attribute prefix, which avoids most ID searches.
    id_prefix, gene_id, transcript_id = "\n", "", ""
    for row_number, (
        contig,
        source,
        feature_type,
        start_text,
        end_text,
        _,
        strand,
        _,
        attribute_text,
    ) in rows:
        if feature_type not in _USED_TYPES:
            continue
        if not attribute_text.startswith(id_prefix):
            gene_id, transcript_id, id_prefix = _parse_ids(attribute_text)
            if not gene_id and feature_type in EXON_TYPES:
                raise InputError(
                    f"{path}, row {row_number}: the exon has no gene_id. Give a GTF whose last "
                    "column "
                    'reads like gene_id "A"; transcript_id "A.1"; or a GFF3.'
                )
        existing_gene = genes.get(gene_id)
        if gene_id and (
            not existing_gene
            or feature_type == "gene"
            or (feature_type in _PARENT_TYPES and not existing_gene.biotype)
        ):
            attributes = {
                key: quoted or unquoted
                for key, quoted, unquoted in _ATTRIBUTE.findall(attribute_text)
            }
            fill_gene_attributes(genes.setdefault(gene_id, Gene(gene_id)), attributes)
            inferred_biotypes[gene_id] = inferred_biotypes.get(gene_id) or _infer_biotype(
                attributes, source, feature_type
            )
        key = gene_id, transcript_id, contig, strand
        if feature_type in EXON_TYPES:
            exons[key].extend(parse_span(path, row_number, start_text, end_text))
        elif gene_id and feature_type in _PART_TYPES and key not in exons:
            parts[key].extend(parse_optional_span(path, row_number, start_text, end_text))
    for gene in genes.values():
        gene.biotype = gene.biotype or inferred_biotypes[gene.id]
    return Annotation(assemble_genes(genes, exons, parts), {})


def _parse_ids(attribute_text: str) -> tuple[str, str, str]:
    """Return the gene ID, the transcript ID and the prefix up to one character past both."""
    gene, transcript = _GENE_ID.search(attribute_text), _TRANSCRIPT_ID.search(attribute_text)
    transcript_id = sanitize_attribute(transcript[1] or transcript[2] or "") if transcript else ""
    gene_id = sanitize_attribute(gene[1] or gene[2] or "") if gene else ""
    end = max(gene.end(), transcript.end()) + 1 if gene and transcript else len(attribute_text) + 1
    return gene_id or transcript_id, transcript_id, (attribute_text + "\n")[:end]


def _infer_biotype(attributes: dict[str, str], source: str, feature_type: str) -> str:
    """Return a fallback biotype, for a gene whose rows state none."""
    if transcript_biotype := get_first_attribute(
        attributes, "transcript_biotype", "transcript_type"
    ):
        return transcript_biotype
    if _SOURCE_BIOTYPE.fullmatch(source):
        return source
    return next(
        (
            candidate
            for candidate in (feature_type, attributes.get("gbkey", ""))
            if candidate in RNA_TYPES
        ),
        "",
    )
