"""What `unseen doctor` checks, and what `unseen bench` measures."""
