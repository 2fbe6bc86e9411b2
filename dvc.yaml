# A stage depends on the folders that it imports from, except pipeline/terminal, which only prints.
# tests/test_imports.py checks that.
stages:
  configure:
    cmd: python -m pipeline.stages.configure
    deps:
      - conf
      - pipeline/stages/configure.py
      - pipeline/base
      - pipeline/configuration
      - pipeline/network
      - pipeline/numerics
      - pipeline/settings
      - pipeline/training
    params:
      - params.yaml:
    outs:
      - params.resolved.yaml:
          cache: false

  # DVC cannot see into linked folders, and would commit pictures that a stage depends on to git.
  # So this quick stage looks at the data every time, and convert depends on the list that it makes.
  inventory:
    cmd: python -m pipeline.stages.inventory
    always_changed: true
    deps:
      - pipeline/stages/inventory.py
      - pipeline/base
      - pipeline/settings
    params:
      - params.resolved.yaml: [data.path, data.own]
    outs:
      - data/inventory.txt

  convert:
    cmd: python -m pipeline.stages.convert
    deps:
      - data/inventory.txt
      - pipeline/stages/convert.py
      - pipeline/base
      - pipeline/datasets
      - pipeline/images
      - pipeline/network
      - pipeline/numerics
      - pipeline/photos
      - pipeline/reader
      - pipeline/settings
      - reader/network.safetensors # finds the digit in a photo
    params:
      - params.resolved.yaml: [data]
    outs:
      - data/converted
      - data/examples.png

  augment:
    cmd: python -m pipeline.stages.augment
    deps:
      - data/converted/train_images.npy
      - data/converted/train_labels.npy
      - pipeline/stages/augment.py
      - pipeline/base
      - pipeline/images
      - pipeline/numerics
      - pipeline/settings
    params:
      - params.resolved.yaml: [augment]
    outs:
      - data/augmented

  train:
    cmd: python -m pipeline.stages.train
    deps:
      - data/augmented
      - data/converted/validation_images.npy
      - data/converted/validation_labels.npy
      - data/converted/preparation.json
      - pipeline/stages/train.py
      - pipeline/base
      - pipeline/images
      - pipeline/network
      - pipeline/numerics
      - pipeline/settings
      - pipeline/training
    params:
      - params.resolved.yaml: [recipe, seed, warp, model, train]
    outs:
      - models/network.safetensors
      - models/origin.json
    plots: # under `outs`, an uncached file would keep this stage out of DVC's run cache
      - metrics/plots/learning_curve.json:
          cache: false
          template: metrics/templates/accuracy.json # it draws the validation accuracy too
          title: Accuracy
          x: epoch
          y: train_accuracy

  evaluate:
    cmd: python -m pipeline.stages.evaluate
    deps:
      - models/network.safetensors
      - models/origin.json
      - data/converted
      - pipeline/stages/evaluate.py
      - pipeline/base
      - pipeline/images
      - pipeline/network
      - pipeline/numerics
      - pipeline/settings
    outs:
      - metrics/mistakes.json:
          cache: false
      - metrics/origin.json:
          cache: false
      - metrics/per_digit.json:
          cache: false
      - metrics/plots/confusion.json:
          cache: false
      - metrics/plots/errors.json:
          cache: false
    metrics: # one file only, because `dvc metrics diff` lists several in no fixed order
      - metrics/scores.json:
          cache: false

  export:
    cmd: python -m pipeline.stages.export
    deps:
      - models/network.safetensors
      - pipeline/stages/export.py
      - pipeline/base
      - pipeline/network
      - pipeline/numerics
      - pipeline/settings
    outs:
      - models/network.txt

plots:
  - Loss:
      template: metrics/templates/curve.json
      x: epoch
      y:
        metrics/plots/learning_curve.json: [train_loss, validation_loss]
      y_label: mean loss
  - Confusion matrix:
      template: metrics/templates/confusion.json
      x: predicted
      y:
        metrics/plots/confusion.json: actual
  - Errors per digit:
      template: metrics/templates/bars.json
      x: digit
      y:
        metrics/plots/errors.json: errors
