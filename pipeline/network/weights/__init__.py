"""A network in a file: safetensors, text or ONNX."""
