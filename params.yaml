# Edit this file, then run `dvc repro` and `dvc metrics diff`.
# null means "the recipe's value". docs/settings.md explains every key.

recipe: default # a file in conf/recipe
seed: 0

data:
  path: data/raw/mnist # a file or a folder
  own: data/own # labelled pictures to add to training
  own_repeats: null
  train_samples: null # train on only this many, for a learning curve
  validation_fraction: null
  test_fraction: null # for data that has no test set
  split_seed: null
  # Only where convert asks for them: see docs/data.md.
  train_images: null
  train_labels: null
  test_images: null
  test_labels: null
  shape: null
  label_column: null
  labels: null
  classes: null
  framing: null
  orientation: null
  ink: null
  pixel_range: null

augment:
  angles: null # in degrees, such as [10, -10]; [] for none

warp: # random distortions, drawn afresh in each epoch
  rotation: null
  scale: null
  shear: null
  shift: null
  elastic: null

model:
  hidden: null # units in each hidden layer, such as [256, 64]
  activation: null # relu, leaky_relu, sigmoid or tanh
  batch_norm: null # true or false, for every hidden layer
  biases: null
  init: null
  input_range: null
  deskew: null
  rescale: null
  features: null # pixels, directions or fine_directions
  convolutions: null # filters in each block, such as [32, 64]; they come before `hidden`

train:
  epochs: null
  learning_rate: null
  batch_size: null
  optimizer: null # sgd, or adam with a learning_rate near 0.001
  loss: null # cross_entropy or squared_error
  schedule: null # constant, triangle or cosine
  warmup: null
  momentum: null
  weight_decay: null
  dropout: null
  label_smoothing: null
  targets: null
  pass_back: null
  shuffle: null
  error_threshold: null
  max_updates: null
  patience: null
