"""Feature vectors to scores per word."""
