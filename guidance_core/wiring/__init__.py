"""The editing of engines' settings. What each one needs is in its own folder's `wiring.py`."""
