"""Starting, backing up and restoring a server."""
