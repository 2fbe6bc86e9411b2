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
      - pipeline/settings
    params:
      - params.yaml:
    outs:
      - params.resolved.yaml:
          cache: false

  convert:
    cmd: python -m pipeline.stages.convert
    deps:
      - ${data.path}
      - ${data.own}
      - pipeline/stages/convert.py
      - pipeline/base
      - pipeline/datasets
      - pipeline/numerics
      - pipeline/photos
      - pipeline/settings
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
      - pipeline/weights
      - pipeline/steps.py
    params:
      - params.resolved.yaml: [seed, warp, model, train]
    outs:
      - models/network.safetensors
    metrics: # under `outs`, an uncached file would keep this stage out of DVC's run cache
      - metrics/plots/learning_curve.json:
          cache: false

  evaluate:
    cmd: python -m pipeline.stages.evaluate
    deps:
      - models/network.safetensors
      - data/converted/test_images.npy
      - data/converted/test_labels.npy
      - data/converted/validation_images.npy
      - data/converted/validation_labels.npy
      - pipeline/stages/evaluate.py
      - pipeline/base
      - pipeline/images
      - pipeline/network
      - pipeline/numerics
      - pipeline/scoring
      - pipeline/weights
    outs:
      - metrics/mistakes.json:
          cache: false
      - metrics/plots/confusion.json:
          cache: false
      - metrics/plots/errors.json:
          cache: false
    metrics:
      - metrics/scores.json:
          cache: false
      - metrics/per_digit.json:
          cache: false

  export:
    cmd: python -m pipeline.stages.export
    deps:
      - models/network.safetensors
      - pipeline/stages/export.py
      - pipeline/base
      - pipeline/network
      - pipeline/weights
    outs:
      - models/network.txt

plots:
  - Loss:
      template: metrics/templates/curve.json
      x: epoch
      y:
        metrics/plots/learning_curve.json: [train_loss, validation_loss]
      y_label: mean loss
  - Validation accuracy:
      template: metrics/templates/curve.json
      x: epoch
      y:
        metrics/plots/learning_curve.json: validation_accuracy
      y_label: accuracy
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
