"""The sources of candidates. Each module implements `CandidateSource`, and the pipeline lists them."""
