# A stage depends on the code that it imports; tests/test_stage_dependencies.py keeps that exact.
stages:
  configure:
    cmd: python -m pipeline.stages.configure
    deps:
      - conf
      - pipeline/stages/configure.py
      - pipeline/base
      - pipeline/configuration
      - pipeline/settings.py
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
      - pipeline/configuration/checking.py
      - pipeline/configuration/resolved.py
      - pipeline/settings.py
      - pipeline/datasets
      - pipeline/photos
      - pipeline/numerics/random.py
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
      - pipeline/configuration/checking.py
      - pipeline/configuration/resolved.py
      - pipeline/settings.py
      - pipeline/images/rotation.py
      - pipeline/images/sampler.py
      - pipeline/numerics/compiler.py
      - pipeline/numerics/elementary.py
      - pipeline/numerics/lanes.py
      - pipeline/numerics/threads.py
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
      - pipeline/stages/train.py
      - pipeline/base
      - pipeline/configuration/checking.py
      - pipeline/configuration/resolved.py
      - pipeline/settings.py
      - pipeline/images/deskewing.py
      - pipeline/images/sampler.py
      - pipeline/images/warping.py
      - pipeline/network/activations.py
      - pipeline/network/backprop.py
      - pipeline/network/binary_file.py
      - pipeline/network/checkpoint.py
      - pipeline/network/initial.py
      - pipeline/network/learner.py
      - pipeline/network/losses.py
      - pipeline/network/model.py
      - pipeline/network/plan.py
      - pipeline/network/prediction.py
      - pipeline/network/training.py
      - pipeline/numerics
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
      - pipeline/images/deskewing.py
      - pipeline/images/sampler.py
      - pipeline/network/activations.py
      - pipeline/network/backprop.py
      - pipeline/network/binary_file.py
      - pipeline/network/model.py
      - pipeline/network/prediction.py
      - pipeline/network/scores.py
      - pipeline/numerics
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
      - pipeline/network/binary_file.py
      - pipeline/network/model.py
      - pipeline/network/text_file.py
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
