"""Files: how each kind is read and written."""
