"""γ, metrics and reports, with no PyTorch."""
