# @package _global_
# The first network in Tariq Rashid's "Make Your Own Neural Network".
model:
  hidden: [100]
  activation: sigmoid
  biases: false
  init: fan_out
  input_range: [0.01, 1.0]
train:
  loss: squared_error
  epochs: 5
  batch_size: 1
  learning_rate: 0.3
  targets: [0.01, 0.99]
  pass_back: raw_error
  shuffle: false
