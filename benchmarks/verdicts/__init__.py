"""How often each kind of claim is wrong, on tasks whose truth is known."""
