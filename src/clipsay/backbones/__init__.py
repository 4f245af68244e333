"""Pretrained networks: their download, their conversion to ONNX graphs, and their sessions."""
