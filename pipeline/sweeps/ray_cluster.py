"""Starts Ray on this machine so that it listens on loopback only and calls nobody."""

import os
import sys
from typing import Any
from unittest.mock import patch

from omegaconf import DictConfig, OmegaConf


def start_unless_given(init: DictConfig) -> None:
    """Hydra's launcher uses a Ray that is already running, and else connects to `init.address`."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if (init.address or os.environ.get("RAY_ADDRESS", "local")) != "local":
        return
    # Despite its name, this means loopback only, on any system.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    options: Any = OmegaConf.to_container(init, resolve=True)
    fixed = {"address": "local", "include_dashboard": False}
    try:
        import ray

        # Even with the dashboard and the statistics off, this server would start and ask
        # cloud metadata addresses which provider it is on.
        with patch("ray._private.node.Node.start_api_server"):
            ray.init(**{"object_store_memory": 80 * 2**20} | options | fixed)
    except Exception as error:  # Hydra would only warn, and then start Ray with its defaults
        sys.exit(f"error: cannot start Ray: {error}")
