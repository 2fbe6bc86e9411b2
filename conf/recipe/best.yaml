# @package _global_
# The highest accuracy: `convolutional` at twice the width, with dropout, elastic warps and more epochs.
defaults:
  - convolutional
  - _self_

warp:
  shift: 0.8
  elastic: 0.5
model:
  convolutions: [64, 128]
  hidden: [512]
train:
  epochs: 30
  learning_rate: 0.003
  dropout: 0.15
