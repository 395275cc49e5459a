"""What any fitted model can be asked, written once for both families."""
