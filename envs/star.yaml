channels:
  - conda-forge
  - bioconda
dependencies:
  - star=2.7.10b
