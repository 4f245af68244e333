"""Checkpoints to ONNX graphs. Any change in this folder makes every user convert again."""

CANNOT_WRITE = 74  # The converter's exit status when the disk, and not the model, is at fault.
