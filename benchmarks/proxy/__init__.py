"""The proxy under load. These need nginx and wrk, and all their traffic stays on loopback."""
