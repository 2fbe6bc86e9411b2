# Each study trains its recipe on every combination in its grid. See docs/studies.md.
hidden_size:
  recipe: bigmoyan
  grid:
    model.hidden: [[6], [9], [15], [30], [100], [300]]
    train.learning_rate: [0.05, 0.1, 0.2, 0.3, 0.6]
    seed: [0, 1, 2, 3, 4]

epochs:
  recipe: rashid
  grid:
    train.epochs: [20] # the rate is constant, so epoch N is what an N-epoch run would give
    train.learning_rate: [0.01, 0.03, 0.1, 0.3, 0.6]
    seed: [0, 1, 2]

rotation:
  recipe: rashid_rotations
  grid:
    # [0, 0] makes as many updates as the others, with nothing new to see.
    augment.angles: [[], [0, 0], [5, -5], [10, -10], [15, -15], [20, -20], [30, -30]]
    seed: [0, 1, 2]
  test_angles: [-40, -30, -20, -10, 10, 20, 30, 40]
