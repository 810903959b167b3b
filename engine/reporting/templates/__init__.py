"""Templates and sweeps as documents."""
