"""Single pass over a library's FASTQ files: validation, statistics and normalized records."""
