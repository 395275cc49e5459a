"""Model inputs that both families build from a panel."""
