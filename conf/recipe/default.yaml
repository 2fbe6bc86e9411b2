# @package _global_
# One wide ReLU layer, trained in batches on each image and its rotated copies.
data:
  validation_fraction: 0.05
augment:
  angles: [10, -10]
model:
  hidden: [1024]
  activation: relu
train:
  loss: cross_entropy
  epochs: 6
  batch_size: 128
  learning_rate: 0.3
  schedule: triangle
  momentum: 0.9
  weight_decay: 2.0e-5
  label_smoothing: 0.05
