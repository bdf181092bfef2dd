"""What operators type into the console's pages."""
