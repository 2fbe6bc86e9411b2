# Chosen by --help.
template: |
  Run the whole pipeline in a new folder under outputs/, leaving tracked files alone.

    python -m pipeline train.epochs=2 'model.hidden=[64]'
    python -m pipeline recipe=rashid
    python -m pipeline -m seed=0,1,2      one run for each value, under multirun/
    python -m pipeline -m hydra/sweeper=optuna 'train.learning_rate=interval(0.01,0.5)'
    python -m pipeline --cfg job          print the settings and stop

  $APP_CONFIG_GROUPS
  Settings, as params.yaml and conf/ leave them (see docs/settings.md):

  $CONFIG
  Hydra's own options are under --hydra-help.
