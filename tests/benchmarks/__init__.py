"""Speed, accuracy and memory against their targets; run by scripts/benchmark."""
