"""Each owns its transaction: lock, decide, write."""
