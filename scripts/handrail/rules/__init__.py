"""House rules: which of them a call meets, and what follows."""
