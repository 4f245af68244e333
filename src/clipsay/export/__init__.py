"""Torch modules and backbones to ONNX graphs. `clipsay.graphs` runs this in a child process."""
