channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - multiqc==1.35
