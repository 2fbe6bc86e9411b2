"""The default recipe's job as one script, with SciPy and scikit-learn in float32."""

import json
import sys
from pathlib import Path

import numpy as np
import scipy.io
import scipy.ndimage
import yaml
from sklearn.neural_network import MLPClassifier

settings, out = yaml.safe_load(Path("params.resolved.yaml").read_text()), Path(sys.argv[1])
train = settings["train"]
x, y, test_x, test_y = (
    scipy.io.loadmat(f"data/raw/mnist/mnist_{name}.mat")[f"mnist_{name}"].squeeze()
    for name in ("train", "train_labels", "test", "test_labels")
)
kept = round(len(y) * (1 - settings["data"]["validation_fraction"]))
images = np.ascontiguousarray(x[:kept]).reshape(-1, 28, 28)
copies = [
    scipy.ndimage.rotate(images, angle, axes=(1, 2), order=1, reshape=False)
    for angle in settings["augment"]["angles"]
]
inputs = np.concatenate([images, *copies]).reshape(-1, 784) / np.float32(255)
network = MLPClassifier(
    settings["model"]["hidden"],
    solver="sgd",
    batch_size=train["batch_size"],
    learning_rate_init=train["learning_rate"] / 2,  # the mean of the triangle, which it lacks
    momentum=train["momentum"],
    nesterovs_momentum=False,
    max_iter=train["epochs"],
).fit(inputs, np.tile(y[:kept], 1 + len(copies)))
right = network.predict(test_x / np.float32(255)) == test_y
(out / "per_digit.json").write_text(json.dumps({d: right[test_y == d].mean() for d in range(10)}))
for n, weights in enumerate(network.coefs_):
    np.savetxt(out / f"weights{n}.txt", weights, "%.9g")
