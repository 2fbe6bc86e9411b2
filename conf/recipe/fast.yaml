# @package _global_
# 99.5% in a second or two: stroke directions of freshly warped digits, and one small layer.
warp:
  rotation: 8
  scale: 0.1
  shear: 0.1
  shift: 0.7
model:
  hidden: [256]
  activation: relu
  input_range: [0, 2]
  deskew: true
  rescale: true
  features: directions
train:
  loss: cross_entropy
  epochs: 12
  batch_size: 128
  optimizer: adam
  learning_rate: 0.007
  schedule: triangle
  label_smoothing: 0.1
