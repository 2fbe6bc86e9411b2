# @package _global_
# The highest accuracy: `fast` with elastic warps, three wide layers and minutes of training.
defaults:
  - fast
  - _self_

warp:
  scale: 0.08
  shear: 0.06
  elastic: 1.1
model:
  hidden: [1024, 512, 256]
train:
  epochs: 400
  learning_rate: 0.15
