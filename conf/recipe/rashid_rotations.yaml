# @package _global_
# The last network in Rashid's book: wider, slower, and shown each image three ways.
defaults:
  - rashid
  - _self_

augment:
  angles: [10, -10]
model:
  hidden: [200]
  init: fan_in
train:
  epochs: 10
  learning_rate: 0.01
