# @package _global_
# 99.5% in about a second of training: stroke directions of freshly warped digits, and one small layer.
warp:
  rotation: 6
  scale: 0.07
  shear: 0.07
  shift: 0.5
model:
  hidden: [256]
  activation: relu
  input_range: [0, 2]
  deskew: true
  rescale: true
  features: directions
train:
  loss: cross_entropy
  epochs: 7
  batch_size: 128
  optimizer: adam
  learning_rate: 0.01
  schedule: triangle
  label_smoothing: 0.1
