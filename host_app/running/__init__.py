"""Starting, steering and ending threads."""
