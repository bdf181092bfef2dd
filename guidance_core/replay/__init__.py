"""What the judge would have said on past transcripts."""
