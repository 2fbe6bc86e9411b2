# @package _global_
# The highest accuracy: `fast` with a wider layer, dropout, elastic warps and many more epochs.
defaults:
  - fast
  - _self_

warp:
  rotation: 10
  scale: 0.12
  shear: 0.12
  shift: 0.8
  elastic: 0.7
model:
  hidden: [1024]
train:
  epochs: 100
  learning_rate: 0.002
  dropout: 0.1
