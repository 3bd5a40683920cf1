"""What `unseen doctor` checks and estimates, and what `unseen bench` measures."""
