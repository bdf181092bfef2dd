"""The site's own views, middleware and logs."""
