$schema: https://json-schema.org/draft/2020-12/schema
description: The workflow's configuration. config/README.md explains each key.
type: object
additionalProperties: false
properties:
  samples: &input {type: string, minLength: 1, format: input-path, description: Give a path.}
  fasta: *input
  gtf: *input
  out: {type: string, minLength: 1, format: output-path, default: results, description: Give a path.}
  cores: {type: integer, minimum: 1}
  engine: {enum: [tools, fast], default: tools}
  preview: {type: integer, minimum: 10000, maximum: 10000000, description: Give a number of fragments.}
  protocol: {enum: [full_length, three_prime]}
  seed: {type: integer, minimum: 0, maximum: 2147483647, default: 0}

  star_index: *input
  rrna_intervals: *input
  rrna_sequences: *input
  contaminant_sequences: *input
  gene_body_bed: *input
  adapters: *input
  picard_jar: *input
  mito_contig: {type: string, description: Put a number in quotes.}
  ena_url: {type: string, pattern: "^https?://", default: "https://www.ebi.ac.uk/ena/portal/api"}

  keep_bam: {type: boolean, default: true}
  keep_sorted_bam: {type: boolean, default: false}
  keep_trimmed_reads: {type: boolean, default: false}

  metrics: &inputs {type: [string, array], minLength: 1, format: input-path, items: *input, description: Give a path or a list of paths.}
  gene_body: *input
  expression: *input
  reference: *inputs
  decisions: *input
  title: {type: string}
  shared_subjects: {type: boolean}
  reset_settings: {type: boolean}
  cutoffs: *input
  model: *input
  labels: *input
  marker_genes: *input
  contaminant_genes: *input
  cutoff_rule: {enum: [qcdr, percentile]}
  warn_alpha: &alpha {type: number, exclusiveMinimum: 0, exclusiveMaximum: 0.5}
  fail_alpha: *alpha
  ugp_limit: {type: integer, minimum: 2}
  limits: {type: object, description: See docs/verdicts.md.}

  train:
    type: [boolean, object]
    default: false
    additionalProperties: false
    properties:
      labels: *input
      endpoint: {enum: [msc, ugp, cts]}

  cells:
    type: object
    description: See docs/single-cell.md.
    additionalProperties: false
    required: [inputs]
    properties:
      inputs: {type: array, minItems: 1, items: *input}
      k: {type: [string, integer, array]}
      metrics: &names {type: array, items: {type: string}}
      sample_column: {type: string}
      doublet_column: {type: string}
      annotations: *names
      rule: {enum: [posterior, chi2]}
      alpha: *alpha
      min_counts: {type: number, minimum: 0}
      max_mito: {type: number, exclusiveMinimum: 0, maximum: 100}
      min_features: {type: number, minimum: 0}
      mito_genes: *input
      cell_type_column: {type: string}
      write_h5ad: {type: boolean}
      exclude_groups: *names
      exclude_components: *names
      umap: {type: boolean}
