# @package _global_
# Two blocks of convolution and pooling, on finer stroke directions than `fast` has.
defaults:
  - fast
  - _self_

warp:
  rotation: 8
  scale: 0.1
  shear: 0.1
  shift: 0.7
model:
  features: fine_directions
  convolutions: [32, 64]
  batch_norm: true
train:
  epochs: 8
  learning_rate: 0.006
  label_smoothing: 0.15
