channels:
  - conda-forge
  - bioconda
dependencies:
  - samtools=1.16.1
