# The reader's network. It shares no setting with the recipes in conf/.

swiss_repeats: 8 # each Swiss digit counts this many times
examples: # how many are made, besides MNIST's 60,000 training digits
  touching: 16000 # pairs and triples; each gives about five examples
  apart: 6000
  damaged: 12000
  blurred: 8000
  shapes: 100 # of each in pipeline/reader/training/shapes.py
  scribbles: 1500

side: 36
temperature: 0.85 # `python -m pipeline.reader.training.calibrate` finds it

network: # as in docs/settings.md
  seed: 0
  warp:
    rotation: 10
    scale: 0.12
    shear: 0.12
    shift: 0.8
    elastic: 1.3
  model:
    hidden: [768, 256]
    activation: relu
    init: fan_in
    input_range: [0, 2]
    deskew: true
    rescale: true
    features: directions
  train:
    loss: cross_entropy
    epochs: 18
    batch_size: 256
    optimizer: adam
    learning_rate: 0.004
    schedule: triangle
    warmup: 0.1
    dropout: 0.1
    label_smoothing: 0.02
