"""Several exports become one dataset."""
