"""What fitting the ranking weights needs: a simulated engine, and the search for weights."""
