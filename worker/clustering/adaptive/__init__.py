"""The default rules: a mixture of Gaussian components, linked into clusters."""
