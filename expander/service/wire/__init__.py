"""HTTP in both directions: requests from clients, and connections to the cluster's nodes."""
