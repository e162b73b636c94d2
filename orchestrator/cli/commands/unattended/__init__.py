"""These commands work with nobody at the keyboard: as a service, on a schedule or in CI."""
