"""The operations under `/_expander/`."""
