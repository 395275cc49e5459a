"""Fits of counts with one intercept for each group, all of which CmdStan samples."""
