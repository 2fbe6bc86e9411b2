# Run with `dvc repro studies/dvc.yaml`. A plain `dvc repro` leaves these stages alone.
stages:
  measure:
    foreach: [hidden_size, epochs, rotation]
    do:
      wdir: ..
      cmd: python -m pipeline.studies.measure ${item}
      deps:
        - data/raw/mnist
        - conf/recipe
        - pipeline/studies/measure.py
        - pipeline/base
        - pipeline/configuration
        - pipeline/datasets
        - pipeline/images
        - pipeline/network
        - pipeline/numerics
        - pipeline/photos
        - pipeline/settings
        - pipeline/training
      params:
        - studies/params.yaml:
            - ${item}
      outs:
        - studies/results/${item}.csv:
            cache: false

  draw:
    wdir: ..
    cmd: python -m pipeline.studies.figures
    deps:
      - studies/results
      - pipeline/studies/figures.py
      - pipeline/analysis
      - pipeline/base
    outs:
      - studies/figures:
          cache: false
