"""Training: the loop, optimisers, schedules, dropout and checkpoints. Start with loop.py."""
