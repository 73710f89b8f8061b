"""NEXUS, as its standard defines it and as the field's programs write it."""
