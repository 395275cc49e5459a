"""Questions about a stored fit, checked without its model so that the API can refuse them."""
