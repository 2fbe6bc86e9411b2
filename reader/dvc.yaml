# Run with `dvc repro reader/dvc.yaml`. A plain `dvc repro` leaves these stages alone.
stages:
  # This also writes reader/network.safetensors, whose hash is in network.json. That file is not
  # declared: `convert` depends on it, so DVC would make every `dvc repro` bring this stage up to date.
  train:
    wdir: ..
    cmd: python -m pipeline.reader.training.train
    deps:
      - data/raw/mnist/mnist_train.mat
      - data/raw/mnist/mnist_train_labels.mat
      - data/raw/swiss/train
      - pipeline/base
      - pipeline/images
      - pipeline/network
      - pipeline/numerics
      - pipeline/photos
      - pipeline/reader/judging.py
      - pipeline/reader/training
      - pipeline/settings
      - pipeline/training
    params:
      - reader/params.yaml:
    outs:
      - reader/results/network.json:
          cache: false

  score:
    wdir: ..
    cmd: python -m pipeline.reader.training.score
    deps:
      - reader/results/network.json
      - data/raw/swiss/test
      - pipeline/base
      - pipeline/images
      - pipeline/network
      - pipeline/numerics
      - pipeline/photos
      - pipeline/reader
      - pipeline/settings
    outs:
      - reader/results/scores.json:
          cache: false
