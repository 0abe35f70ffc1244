"""Tables: reading, typing, encoding, the two stages, the catalogue and its splits."""
