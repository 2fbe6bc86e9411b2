"""A network in a file: safetensors, text, ONNX and checkpoints."""
