"""GFF3 parser. An exon's gene is the root of its chain of Parent attributes."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from rnaverdict.readers.annotation.genes import Annotation, Gene
from rnaverdict.readers.annotation.rows import (
    EXON_TYPES,
    PART_TYPES,
    RNA_TYPES,
    BoundsByTranscript,
    FeatureRow,
    assemble_genes,
    create_bounds_by_transcript,
    fill_gene_attributes,
    get_first_attribute,
    parse_optional_span,
    parse_span,
)
from rnaverdict.schema.errors import InputError

MAX_PARENT_DEPTH = 20

_PARENT = re.compile(r"Parent=(?<!\wParent=)([^;\n]*)")
_ATTRIBUTE = re.compile(
    r"(?:^|;) *+(ID|Parent|Name|gene_id|geneID|gene_name|gene|gene_biotype|gene_type|biotype"
    r"|Derives_from|genome|Is_circular)=([^;\n]*)"
)
# Ensembl and RefSeq prepend these to the gene IDs of their GTF files.
_ID_PREFIX = re.compile(r"^gene[:-](?=.)")
_BIOTYPE_GENE_TYPES = ("pseudogene", "transposable_element_gene")
_BIOTYPE_BY_FEATURE_TYPE = {"mRNA": "protein_coding", "CDS": "protein_coding"} | {
    t: t for t in RNA_TYPES
}


class _Feature(NamedTuple):
    feature_type: str
    parent: str
    # The gene that this row represents if it has no parent.
    root_gene: Gene


def read_gff3(path: Path, rows: Iterable[FeatureRow]) -> Annotation:
    """Build an Annotation from the GFF3 `rows` of `path`."""
    features: dict[str, _Feature] = {}
    compartments: dict[str, str] = {}
    circular_lengths: dict[str, int] = {}
    exons, parts = create_bounds_by_transcript(), create_bounds_by_transcript()
    for row_number, (
        contig,
        _,
        feature_type,
        start_text,
        end_text,
        _,
        strand,
        _,
        attribute_text,
    ) in rows:
        bounds_by_transcript = exons if feature_type in EXON_TYPES else parts
        is_transcript_part = feature_type in EXON_TYPES or feature_type in PART_TYPES
        transcript_ids = _parse_parent_ids(attribute_text) if is_transcript_part else []
        if not transcript_ids or transcript_ids[0] not in features:
            attributes = dict(_ATTRIBUTE.findall(attribute_text))
            feature_id = attributes.get("ID", "").strip() or attributes.get("gene_id", "").strip()
            if feature_type == "region":
                compartments[contig] = compartments.get(contig) or attributes.get("genome", "")
                if attributes.get("Is_circular") == "true":
                    circular_lengths[contig] = parse_span(path, row_number, start_text, end_text)[1]
            if transcript_ids:
                # A placeholder, replaced if the parent's row follows.
                features[transcript_ids[0]] = _create_feature("", transcript_ids[0], attributes)
            elif feature_id:
                features[feature_id] = _create_feature(feature_type, feature_id, attributes)
                transcript_ids = (
                    [feature_id] if is_transcript_part or feature_type in RNA_TYPES else []
                )
            elif feature_type in EXON_TYPES:
                raise InputError(
                    f"{path}, row {row_number}: the exon has no Parent. Give a complete GFF3, or "
                    "a GTF."
                )
        parse_row_span = parse_span if feature_type in EXON_TYPES else parse_optional_span
        if transcript_ids and (span := parse_row_span(path, row_number, start_text, end_text)):
            # A gene that spans a circular contig's origin has an end beyond the contig length.
            start, end = span[0], min(span[1], circular_lengths.get(contig, span[1]))
            for transcript_id in transcript_ids if start < end else ():
                bounds_by_transcript["", transcript_id, contig, strand].extend((start, end))
    genes: dict[str, Gene] = {}
    exons, parts = (
        _assign_bounds_to_genes(path, bounds_by_transcript, features, genes)
        for bounds_by_transcript in (exons, parts)
    )
    return Annotation(assemble_genes(genes, exons, parts), compartments)


def _parse_parent_ids(attribute_text: str) -> list[str]:
    match = _PARENT.search(attribute_text)
    return [name for part in match[1].split(",") if (name := part.strip())] if match else []


def _create_feature(feature_type: str, feature_id: str, attributes: dict[str, str]) -> _Feature:
    decoded = {key: unquote(value) for key, value in attributes.items()}
    decoded["ID"] = _ID_PREFIX.sub("", unquote(feature_id))
    gene = Gene(get_first_attribute(decoded, "gene_id", "geneID", "ID") or feature_id)
    fill_gene_attributes(gene, decoded)
    gene.name = gene.name or (get_first_attribute(decoded, "Name") if feature_type else "")
    if feature_type in _BIOTYPE_GENE_TYPES:
        gene.biotype = gene.biotype or feature_type
    if feature_type in ("", "gene"):
        return _Feature(feature_type, "", gene)
    # TAIR also lists a protein as a CDS's parent; it must not become a separate gene.
    parent_key = "Derives_from" if feature_type in ("protein", "polypeptide") else "Parent"
    return _Feature(feature_type, attributes.get(parent_key, "").split(",")[0].strip(), gene)


def _assign_bounds_to_genes(
    path: Path,
    bounds_by_transcript: BoundsByTranscript,
    features: dict[str, _Feature],
    genes: dict[str, Gene],
) -> BoundsByTranscript:
    """Return `bounds_by_transcript` with gene IDs in its keys; add each gene to `genes`."""
    assigned = create_bounds_by_transcript()
    for (_, transcript_id, contig, strand), bounds in bounds_by_transcript.items():
        lineage = _get_lineage(path, transcript_id, features)
        root_gene = lineage[-1].root_gene
        gene = genes.setdefault(root_gene.id, root_gene)
        for feature in reversed(lineage):
            biotype = feature.root_gene.biotype or _BIOTYPE_BY_FEATURE_TYPE.get(
                feature.feature_type, ""
            )
            gene.biotype = gene.biotype or biotype
        assigned[gene.id, transcript_id, contig, strand] = bounds
    return assigned


def _get_lineage(path: Path, feature_id: str, features: dict[str, _Feature]) -> list[_Feature]:
    """Return the feature `feature_id` and its ancestors, ending with the root."""
    lineage = []
    for _ in range(MAX_PARENT_DEPTH):
        lineage.append(features.get(feature_id) or _create_feature("", feature_id, {}))
        if lineage[-1].parent in ("", feature_id):
            return lineage
        feature_id = lineage[-1].parent
    raise InputError(
        f"{path}: {feature_id!r} is among its own parents. Correct its Parent attribute."
    )
