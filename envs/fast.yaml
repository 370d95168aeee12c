channels:
  - conda-forge
  - bioconda
dependencies:
  - star=2.7.10b
  - python=3.14
  - pip
  - pip:
      - isal==1.9.1
      - numba==0.68.1
      - numpy==2.5.5
      - psutil==7.2.2
      - pysam==0.24.1
      - xopen==2.1.0
