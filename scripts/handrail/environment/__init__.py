"""Finds the environments that apply in a folder, and hands them to Claude's shell."""
