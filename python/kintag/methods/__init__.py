"""Whole methods: each pairs features with a scorer, and is trained and saved as one."""
