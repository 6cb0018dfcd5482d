"""Confinement on macOS: a deny-by-default Seatbelt profile, which a spawned worker applies to itself."""
