"""The methods that the field compares against, each written from its paper."""
