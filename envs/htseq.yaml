channels:
  - conda-forge
dependencies:
  - python=3.13  # the newest for which HTSeq has a wheel
  - pip
  - pip:
      - HTSeq==2.1.2
