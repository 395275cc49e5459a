"""File formats: from bytes to named columns, whose cells may still be text."""
