"""The bot works unattended on a forge: it sweeps issues, obeys commands, opens pull requests."""
