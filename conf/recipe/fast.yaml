# @package _global_
# 99% in a few seconds: deskewed pictures, fresh affine warps and two small layers.
warp:
  rotation: 8
  scale: 0.1
  shear: 0.05
  shift: 0.7
model:
  hidden: [320, 128]
  activation: relu
  deskew: true
train:
  loss: cross_entropy
  epochs: 11
  batch_size: 128
  learning_rate: 0.25
  schedule: triangle
  momentum: 0.9
  weight_decay: 2.0e-5
  label_smoothing: 0.1
