"""Whatever needs no Django."""
