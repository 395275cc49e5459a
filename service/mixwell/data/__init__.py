"""From a file to a typed table to a checked panel."""
