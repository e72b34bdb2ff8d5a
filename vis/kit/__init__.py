"""What a feature builds on: panel, host, command options and output."""
