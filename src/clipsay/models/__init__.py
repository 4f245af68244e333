"""The architectures, as torch modules. Each file reads beside a section of its paper."""
