"""Extended glosses, sense priors, disambiguation, choices and signatures."""
