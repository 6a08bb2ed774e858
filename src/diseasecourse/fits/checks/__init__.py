"""The checks that every fit makes of itself, and what their failure withholds."""
