# Hydra's own settings. The pipeline's are in recipe/ and ../params.yaml.
defaults:
  - _self_
  - override hydra/job_logging: none

hydra:
  # With microseconds, runs that start together do not share a folder.
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  callbacks:
    sweep:
      _target_: pipeline.sweeps.hooks.SweepHooks
  help:
    template: |
      Run the whole pipeline in a new folder under outputs/, leaving tracked files alone.

        python -m pipeline train.epochs=2 'model.hidden=[64]'
        python -m pipeline recipe=rashid
        python -m pipeline -m seed=0,1,2      one run for each value, under multirun/
        python -m pipeline --cfg job          print the settings and stop

      $APP_CONFIG_GROUPS
      Settings, as params.yaml and conf/ leave them (see docs/settings.md):

      $CONFIG
      Hydra's own options are under --hydra-help.
