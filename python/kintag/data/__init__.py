"""What a method learns from: examples, their words, and how they are split."""
