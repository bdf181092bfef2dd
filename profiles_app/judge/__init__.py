"""The pure judge: no Django, no I/O, no clock."""
