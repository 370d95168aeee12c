channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - RSeQC==5.0.6
