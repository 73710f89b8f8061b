"""The `topology` under search, and the `moves` that rearrange it."""
