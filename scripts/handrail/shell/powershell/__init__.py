"""Reads PowerShell and follows it without running it. Like the rest of `shell`, it holds no policy."""
