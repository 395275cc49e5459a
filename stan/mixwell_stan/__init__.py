"""Stan programs, and the toolchain that builds them."""
