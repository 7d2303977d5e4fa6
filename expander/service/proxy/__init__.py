"""Every path outside `/_expander/`: searches are expanded, and other requests are forwarded."""
