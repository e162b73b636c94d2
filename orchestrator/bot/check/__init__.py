"""The check reports a verdict on each commit that a branch's rules may ask about."""
