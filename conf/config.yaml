# Hydra's own settings. The pipeline's are in recipe/ and ../params.yaml.
defaults:
  - _self_
  - override hydra/job_logging: none
  # Hydra composes twice for each job of a sweep, so it is spared the files that it does not need.
  - override hydra/env: null
  - override hydra/help: null
  - override hydra/hydra_help: null
  - override hydra/output: null

hydra:
  # With microseconds, runs that start together do not share a folder.
  run:
    dir: outputs/${now:%Y-%m-%d/%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d/%H-%M-%S-%f}
    subdir: ${hydra.job.num}
  callbacks:
    sweep:
      _target_: pipeline.sweeps.hooks.SweepHooks
