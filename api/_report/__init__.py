"""Reports to share, as HTML."""
