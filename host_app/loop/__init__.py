"""The condensate loop: a small agent with a shell. It needs no Django."""
