"""Tables in memory: their cells, names and numbers. A deployed policy imports this, so it needs no spec."""
