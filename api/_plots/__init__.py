"""Pictures of rewards, audits and sweeps, drawn with Matplotlib."""
