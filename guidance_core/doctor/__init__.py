"""What `condensate doctor` checks. It only reads, and no finding quotes a token."""
