# @package _global_
# BigMoyan's BPNetwork: nine sigmoid units and one pass, a sample at a time.
model:
  hidden: [9]
  activation: sigmoid
  init: uniform
  input_range: [0, 0.99609375] # pixel / 256
train:
  loss: squared_error
  epochs: 1
  batch_size: 1
  learning_rate: 0.3
  shuffle: false
