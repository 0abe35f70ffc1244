"""Terminal tables, the HTML page and the figures. Nothing here computes a result."""
