"""Torch modules and backbones to ONNX graphs. `graphs.exported` runs this in a child process."""
