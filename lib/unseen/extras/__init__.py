"""What goes past the two papers: hidden rules, and four hand-designed agents. The core imports none of it."""
