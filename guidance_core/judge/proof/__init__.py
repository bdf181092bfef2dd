"""What the judge saw: whether what failed now passes, was not weakened, and broke nothing."""
